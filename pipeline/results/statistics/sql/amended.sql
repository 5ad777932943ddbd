-- scores.sql for a folder in which repetitions are excluded or metrics were added in Python.

CREATE VIEW _kept AS FROM _planned ANTI JOIN (FROM _exclusions WHERE undone_at IS NULL) USING (seed);

CREATE VIEW _own_rows AS FROM _stored_metrics UNION ALL BY NAME FROM _judged_metrics;

-- An added metric gives way if the environment has since taken its name.
CREATE VIEW _added_rows AS
FROM _complete JOIN (FROM _added_values ANTI JOIN _own_rows USING (metric)) USING (run_id);

CREATE VIEW _metric_rows AS FROM (FROM _own_rows UNION ALL BY NAME FROM _added_rows) SEMI JOIN _kept USING (run_id);

CREATE VIEW _scores AS SELECT run_id, metric, value FROM _metric_rows;

CREATE VIEW _caveats AS
WITH covered AS (
    SELECT a.metric, a.outdated, count(*) AS runs, count(v.run_id) AS scored,
        coalesce('Run `matchrep score` with ' || a.file || ' again.', 'Call add_metric again.') AS remedy
    FROM (FROM _added ANTI JOIN _own_rows USING (metric)) a
    CROSS JOIN (FROM _complete SEMI JOIN _kept USING (run_id)) r
    LEFT JOIN _added_values v ON v.metric = a.metric AND v.run_id = r.run_id
    GROUP BY a.metric, a.outdated, a.file
)
SELECT metric, format('Computed for only {} of the {} complete runs.', scored, runs) AS note, remedy
FROM covered WHERE scored < runs
UNION ALL SELECT metric, 'Computed from metrics that have been scored anew since.', remedy FROM covered WHERE outdated
UNION ALL SELECT NULL, note, NULL FROM _about_exclusions;
