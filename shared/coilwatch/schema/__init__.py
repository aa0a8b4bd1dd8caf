"""The topics, and the records that they carry."""
