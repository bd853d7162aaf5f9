"""The registry: each code's usual severity, and its words as templates over its evidence."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "info"]


class Code(NamedTuple):
    severity: Severity
    title: str
    detail: str
    fix: str


CODES: dict[str, Code] = {
    "controller.actor_crashed": Code(
        "error",
        "A part of the controller crashed: {name}",
        "It failed with {error} {ago:duration} ago and was restarted ({count:crash|crashes} "
        "in all).",
        "Read the controller's log for the cause, and report it if it recurs.",
    ),
    "installation.unhealthy": Code(
        "error",
        "Calls to GitHub for {name} are failing",
        "No runner can register meanwhile. The last answer: {error}.",
        "Check the installation's credential and permissions, and the way to its API.",
    ),
    "installation.permissions_missing": Code(
        "error",
        "The credential for {name} lacks permissions",
        "It lacks {permissions}.",
        "Grant them to the App or the token on GitHub, then run `zoomies installations verify`.",
    ),
    "installation.rate_limited": Code(
        "warning",
        "GitHub's rate limit holds the calls for {name}",
        "They go on in {left:duration}. Running jobs are not touched.",
        "If it recurs, use an App of the controller's own, or set scale_set on the busiest pools.",
    ),
    "installation.polling_stalled": Code(
        "warning",
        "Polling for {name} has stalled",
        "One sweep has taken {taken:duration}, so a job whose webhook is lost may wait.",
        "See whether GitHub is slow or its hourly quota is nearly spent.",
    ),
    "installation.impaired": Code(
        "warning",
        "Part of the work for {name} fails",
        "{warning}",
        "Then run `zoomies installations verify`.",
    ),
    "pool.runner_group_unresolved": Code(
        "warning",
        "The runners of pool {name} are in the Default group",
        "{reason}",
        "Mend the group on GitHub, or set the pool's runner_group to another or to Default.",
    ),
    "pool.scale_set_failing": Code(
        "error",
        "Pool {name} cannot listen to its scale set",
        "It gets no jobs meanwhile. {error}",
        "Mend that, or turn the pool's scale_set off.",
    ),
    "scheduler.default_runner_limits_off": Code(
        "warning",
        "Default runner limits are off",
        "A runner whose pool states no size can take the whole of its machine.",
        "Set scheduler.default_runner_limits to true.",
    ),
    "scheduler.host_throttling_off": Code(
        "warning",
        "Host throttling is off",
        "A host under sustained pressure keeps all of its slots.",
        "Set scheduler.host_throttling to true.",
    ),
    "jobs.unmatched": Code(
        "warning",
        "No pool serves {jobs:queued job|queued jobs} of {name}",
        "They ask for {labels:names}, and {why}.",
        "{advice:sentence}.",
    ),
    "jobs.runner_lost": Code(
        "warning",
        "A job of pool {name} lost its runner",
        "The runner of job {job_id} died under it {ago:duration} ago.",
        "See why with `zoomies jobs get {job_id}`, then run the job again.",
    ),
    "route.all_dead": Code(
        "error",
        "Every member of route {name} is dead",
        "Jobs are queued on each and none starts any, so the route stays on {current}.",
        "Repair a member's runners, or add a member.",
    ),
    "route.member_dead": Code(
        "warning",
        "Route {name} has a dead member",
        "Jobs were queued on {members:names} and none started. New ones go to {current}.",
        "Repair its runners, or cancel and re-run the jobs that are stuck there.",
    ),
    "route.variable_failed": Code(
        "error",
        "Route {name} cannot keep the variable {variable}",
        "Workflows go on reading its old value. {error}",
        "Fix that cause. The controller tries again until it works.",
    ),
    "route.load_unknown": Code(
        "warning",
        "The load of route {name} is unknown",
        "For {lasted:duration} its jobs have not been reconciled with GitHub, so nothing moves.",
        "See that GitHub answers, that quota is left, and that no repository has 1,000 open runs.",
    ),
    "route.polling_off": Code(
        "warning",
        "Route {name} cannot move while polling is off",
        "Load counts as known only while the jobs are reconciled with GitHub.",
        "Set github.poll_fallback to true.",
    ),
    "route.installations_differ": Code(
        "error",
        "The pools of route {name} belong to different installations",
        "A job that it sends to a pool of another installation gets no runner.",
        "Move the pools to the route's installation, or take them out of its members.",
    ),
    "route.rescue_without_pool": Code(
        "warning",
        "Route {name} has nowhere to rescue jobs to",
        "Rescue starts runners in a spill's target, and no later member is an enabled pool here.",
        "Add a pool with a later member's label, or turn rescue off.",
    ),
    "route.pinned": Code(
        "info",
        "Route {name} is pinned to {member}",
        "It stays there even if that member is backed up or dead.",
        "Let it move again with `zoomies routes unpin`.",
    ),
    "route.mirror_overridden": Code(
        "info",
        "The mirror of route {name} was set by hand",
        "{variable} holds {value}, which is no member, so it is left alone.",
        "Set it to a member, or delete it, to hand it back to the route.",
    ),
    "host.unhealthy": Code(
        "warning",
        "Host {name} is silent",
        "Its agent has not reported for {silent:duration}, and it holds {runners:runner|runners}.",
        "Check that the agent runs on that machine and can reach the controller.",
    ),
    "host.version_behind": Code(
        "warning",
        "Host {name} does not run the controller's release",
        "{harm}.",
        "Update its agent, or run `zoomies upgrade` on that machine.",
    ),
    "host.update_failed": Code(
        "error",
        "The update of host {name} failed",
        "It still runs {version}, not {release}, and any automatic rollout has halted.",
        "See why with `zoomies hosts get`, then ask again or run `zoomies upgrade` there.",
    ),
    "host.duplicate_agent": Code(
        "warning",
        "Two agents report as host {name}",
        "They share one credential, as after a machine was cloned. Only one is listened to.",
        "Stop one of them. To keep both, delete its agent.json and join it under another name.",
    ),
    "host.os_health": Code(
        "warning",
        "Host {name} does not pass its health checks",
        "These need a look: {checks:names}.",
        "Run `zoomies doctor` on that machine, which gives the fix for each.",
    ),
    "host.health_stale": Code(
        "warning",
        "The health checks of host {name} are out of date",
        "The last ones arrived {ago:duration} ago, and they should each minute.",
        "Run `zoomies doctor` on that machine: a disk that does not answer can hold them up.",
    ),
    "host.reboot_pending": Code(
        "info",
        "Host {name} is waiting for a reboot",
        "A newer kernel is installed than the one that runs.",
        "Drain it, reboot it and uncordon it.",
    ),
    "host.cordoned_with_work": Code(
        "warning",
        "Host {name} is cordoned and has work",
        "It holds {runners:runner|runners}, and could serve {jobs:waiting job|waiting jobs}.",
        "Uncordon it if the maintenance is over, or drain it before you start.",
    ),
    "host.low_disk": Code(
        "warning",
        "Host {name} is low on disk",
        "{free_mb:memory} is free against a reserve of {reserve_mb:memory}, which blocks "
        "{slots:free slot|free slots}. No finishing job gives disk back.",
        "Free some space on it, or lower its reserve_disk_mb.",
    ),
    "host.image_pull_failed": Code(
        "warning",
        "Host {name} cannot pull {images:names}",
        "The engine said: {error}.",
        "Check the image's name, and the host's access and login to the registry.",
    ),
    "host.throttled": Code(
        "warning",
        "Host {name} is throttled",
        "It is {reason}.",
        "If it recurs, lower the host's capacity or its pools' limits. Once the cause is fixed, "
        "`zoomies hosts clear-throttle` lifts it at once.",
    ),
    "host.scratch_unmeasured": Code(
        "info",
        "Host {name} cannot measure in-memory folders",
        "A job that fills one there will not be explained as such: {reason}.",
        "Let the agent run `df` in its runners' containers.",
    ),
    "jobs.scratch_full": Code(
        "warning",
        "A job of pool {name} filled its in-memory {place}",
        "Job {job_id} failed {ago:duration} ago, after it held {used_mb} of {size_mb} MB there.",
        "Raise the pool's tmpfs.{folder}.size_mb, or keep that folder on disk.",
    ),
    "pool.tmpfs_suggested": Code(
        "info",
        "Pool {name} may be faster with its work folder in memory",
        "It runs jobs on {hosts:names}, where the disk is the bottleneck and memory is free.",
        "Turn on the pool's tmpfs.work, and compare one workflow before and after.",
    ),
    "pool.daemon_share_suggested": Code(
        "info",
        "Pool {name} could divide its slots better",
        "One of each runner and its Docker sidecar is squeezed while the other idles.",
        "In the pool, {advice}.",
    ),
    "host.overprovisioned": Code(
        "warning",
        "Host {name} has more slots than its machine suits",
        "Each of its {slots} slots comes to {cpus:cpus} and {memory_mb:memory}, and a runner "
        "wants a core and 2 GB.",
        "Lower its capacity to {fitting}, or turn its auto_adjust on.",
    ),
    "host.limits_unenforceable": Code(
        "warning",
        "Host {name} cannot enforce limits",
        "Its engine applies no limit on {missing}, so one job can take all that there is.",
        "Give the engine those cgroup controllers; a rootless one needs them delegated.",
    ),
    "host.limits_unverified": Code(
        "info",
        "Host {name} has not said which limits it enforces",
        "Runners that are sized by a share get no limit there.",
        "Upgrade its agent, and check that its engine answers.",
    ),
    "host.resources_unknown": Code(
        "warning",
        "Host {name} has not reported its size",
        "Without its {missing} it is filled by slots alone, and a share sets no limit.",
        "Upgrade its agent. In a fleet file, give it `machine = {{ cpus = …, memory_mb = … }}`.",
    ),
    "pool.no_capacity": Code(
        "warning",
        "Pool {name} cannot place a runner",
        "{reason:sentence}. It has {jobs:job|jobs} waiting.",
        "{advice:sentence}.",
    ),
    "pool.runners_failing": Code(
        "warning",
        "The runners of pool {name} are failing to start",
        "{reason:sentence}.",
        "Fix the cause; `zoomies runners list` shows the failed ones. Nothing needs resetting.",
    ),
    "pool.history_unfit": Code(
        "warning",
        "No host is large enough for a job of pool {name}",
        "Its earlier runs needed {cpus:cpus} and {memory_mb:memory}, so waiting will not help.",
        "Add a larger host, or split the job.",
    ),
    "pool.repository_scale_up_deferred": Code(
        "warning",
        "Pool {name} is holding back {jobs:job|jobs}",
        "The limit of {limit:runner|runners} for one repository is reached by "
        "{repositories:names}.",
        "Wait for those jobs, or raise the pool's repository_scale_up_limit.",
    ),
    "pool.no_eligible_host": Code(
        "warning",
        "No host can run pool {name}",
        "It will start nothing: {reason}.",
        "Change the pool or a host so that they fit, or add a host.",
    ),
    "pool.max_above_room": Code(
        "warning",
        "The maximum of pool {name} is above its room",
        "It allows {max_runners:runner|runners}, and its hosts hold {room}.",
        "Add or uncordon hosts, or lower max_runners to what they hold.",
    ),
    "pool.host_overcommitted": Code(
        "warning",
        "Some hosts have more slots than pool {name} can fill",
        "That is so on {hosts:names}: {host} has {slots} slots and holds {fitting} at this size.",
        "Lower the capacity of {host} to {fitting}, or make the pool's runners smaller.",
    ),
    "pool.size_strands_hosts": Code(
        "info",
        "The fixed size of pool {name} leaves hosts part empty",
        "That is so on {hosts:names}: {host} could hold {fitting} and has {slots:slot|slots}.",
        "Raise the slots of {host}, or drop the size so that each runner gets a share.",
    ),
    "pool.size_unlimited": Code(
        "warning",
        "The runners of pool {name} are unlimited",
        "It states no {missing}, and default runner limits are off.",
        "Set scheduler.default_runner_limits to true, or give the pool a size.",
    ),
    "pool.resources_unenforced": Code(
        "warning",
        "The limits of pool {name} are not enforced",
        "The process backend reserves the room, and nothing holds a job to it.",
        "Move the pool to docker or podman, or drop its limits.",
    ),
    "pool.cache_above_disk": Code(
        "warning",
        "The cache limit of pool {name} is above the free disk",
        "{host} has {free_mb:memory} free, so its disk fills before the cache reaches "
        "{limit_mb:memory}.",
        "Lower cache.size_limit, or free some disk there.",
    ),
    "pool.cache_shared": Code(
        "warning",
        "The cache of pool {name} is open to all of {installation}",
        "GitHub may hand the pool's runners a job from any repository of the organisation.",
        "Use an installation on that one repository, or labels that only it asks for.",
    ),
    "pool.provision_timeout_short": Code(
        "warning",
        "The provision timeout of pool {name} is short",
        "It gives up after {timeout:duration}, and a sound start may take {start:duration}.",
        "Set provision_timeout above {start:duration}, or to 0.",
    ),
    "pool.docker_client_missing": Code(
        "error",
        "The image of pool {name} has no Docker client",
        "Its runners are given a Docker daemon, but {image} has no `docker` on its PATH.",
        "Use an image that has the client, as the default one does, or set docker_mode to none.",
    ),
    "pool.dangerous": Code(
        "warning",
        "Pool {name} gives jobs more power than usual",
        "{risks:sentence}.",
        "Run only trusted workflows on it, or turn off what its jobs do not need.",
    ),
    "pool.auto_blocked": Code(
        "warning",
        "The automatic pool {name} cannot run",
        "It is blocked: {reason}.",
        "Clear what blocks it, or set scheduler.auto_pools to off.",
    ),
    "pool.tmpfs_memory_tight": Code(
        "warning",
        "The in-memory folders of pool {name} are large for its runners",
        "They ask for over half of the {limit_mb:memory} that they are charged to on "
        "{hosts:names}, and {effect}.",
        "Give each runner {proposed_mb} MB, or make the folders smaller.",
    ),
    "pool.tmpfs_auto_on_disk": Code(
        "info",
        "Pool {name} keeps some folders on disk",
        "On {hosts:names}, {folders:names} would be too small to be useful in memory: a runner "
        "on {host} has {limit_mb:memory}.",
        "Give runners there more memory, raise any tmpfs.max_mb, or type a smaller size_mb.",
    ),
    "pool.tmpfs_host_off": Code(
        "info",
        "Some hosts keep the folders of pool {name} on disk",
        "In-memory folders are turned off on {hosts:names}.",
        "Clear runner_profile.tmpfs.disabled once they can spare the memory.",
    ),
    "pool.tmpfs_unsupported": Code(
        "warning",
        "Some hosts cannot keep the folders of pool {name} in memory",
        "Its runners use the disk on {hosts:names}.",
        "Upgrade the agent there.",
    ),
    "pool.elastic_cpu_unsupported": Code(
        "warning",
        "Some hosts cannot lend CPU to pool {name}",
        "Its runners stay at their size on {hosts:names}.",
        "Upgrade the agent there.",
    ),
    "pool.elastic_memory_unsupported": Code(
        "warning",
        "Some hosts cannot lend memory to pool {name}",
        "Its runners stay at their size on {hosts:names}.",
        "Upgrade the agent there.",
    ),
}
