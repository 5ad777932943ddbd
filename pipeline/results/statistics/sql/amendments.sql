-- For a folder in which repetitions are excluded, or to which scores were added.

CREATE VIEW _kept AS FROM _planned ANTI JOIN (FROM _exclusions WHERE undone_at IS NULL) USING (seed);

CREATE VIEW _run_metrics AS FROM _stored_metrics SEMI JOIN _kept USING (run_id);

CREATE VIEW _caveats AS
WITH counted AS (
    SELECT metric, count(*) AS scored FROM _run_metrics SEMI JOIN _added USING (metric) GROUP BY metric
), covered AS (
    SELECT a.*, coalesce(scored, 0) AS scored, (SELECT count(*) FROM _kept SEMI JOIN _run_keys USING (run_id)) AS total
    FROM _added a LEFT JOIN counted USING (metric)
)
SELECT metric, format('Computed for only {} of the {} complete runs.', scored, total) AS note, remedy
FROM covered WHERE for_every_run AND scored < total
UNION ALL SELECT metric, outdated, remedy FROM _added WHERE outdated IS NOT NULL
UNION ALL SELECT NULL, note, NULL FROM _about_exclusions;
