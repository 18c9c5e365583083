"""What a person's editor has open and has found."""
