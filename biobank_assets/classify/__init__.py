"""Classification: class labels from any modality, with a reduced panel for counts."""
