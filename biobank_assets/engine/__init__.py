"""Steps, and how they are planned, computed and stored. It knows no source or study."""
