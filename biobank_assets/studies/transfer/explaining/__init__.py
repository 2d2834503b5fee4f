"""What a transfer study can say about single analytes."""
