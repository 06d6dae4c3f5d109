"""`archfix install`: installs as pip does, but patches what must be built from source."""
