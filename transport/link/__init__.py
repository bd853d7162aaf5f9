"""The link between controller and agent."""
