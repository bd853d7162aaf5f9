"""GitHub's REST API and webhooks."""
