"""The programs: controller, agent, simulator and command line."""
