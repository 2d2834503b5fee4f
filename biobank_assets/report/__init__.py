"""The results as one HTML file that opens offline, and as one workbook."""
