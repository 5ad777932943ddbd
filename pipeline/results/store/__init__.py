"""The results folder: Arrow schemas, Parquet partitions and the manifest."""
