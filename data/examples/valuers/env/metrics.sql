SELECT run_id, NULL AS metric, NULL AS value FROM runs WHERE false
