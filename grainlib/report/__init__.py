"""Results become CSV, XLSX, PDF and overlays."""
