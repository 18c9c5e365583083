"""What a model or a person can ask for. The passive path loads none of this until an error is stuck."""
