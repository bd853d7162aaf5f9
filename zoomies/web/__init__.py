"""The pages. They call the operations that the REST API calls, and so have the same roles."""
