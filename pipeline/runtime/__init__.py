"""What executes runs: the driver, the cluster, its actors, the budget and the journal."""
