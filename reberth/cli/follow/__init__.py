"""Creates a custom resource and follows its status to the end."""
