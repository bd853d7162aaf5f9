"""The real daemon and agent, playing against the stand-in GitHub."""
