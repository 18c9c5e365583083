"""What a Node project's packages, frameworks and generated files mean for its checks."""
