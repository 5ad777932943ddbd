-- The metrics' values, with their runs' columns and without. amended.sql takes this file's place where repetitions
-- are excluded or metrics were added.

CREATE VIEW _metric_rows AS FROM _stored_metrics UNION ALL BY NAME FROM _judged_metrics;

CREATE VIEW _scores AS SELECT run_id, metric, value FROM _metric_rows;
