"""What a caller is shown. No view has a field for a secret or its hash."""
