-- The stored tables, as far as runs are committed, and the progress of the grid.

-- One row per run that has ended.
CREATE VIEW runs AS
SELECT r.* FROM _stored_runs r LEFT JOIN _planned p USING (run_id) ORDER BY _place(p.cell), r.seed, p.sample, r.run_id;

-- One row per complete run and metric, without excluded repetitions.
CREATE VIEW metrics AS
SELECT k.*, m.metric, m.value FROM _run_keys k JOIN _run_metrics m USING (run_id)
LEFT JOIN _planned p USING (run_id) ORDER BY _place(p.cell), k.seed, p.sample, k.run_id, m.metric;

-- One row per cell of the grid, with its progress and cost.
CREATE VIEW cells AS
WITH counted AS (
    SELECT p.cell, count(*) AS planned,
        count(*) FILTER (r.status = 'complete') AS complete,
        count(*) FILTER (r.status = 'failed') AS failed,
        count(*) FILTER (r.status = 'paused') AS paused,
        coalesce(list_sum(list(r.cost_usd ORDER BY p.seed, p.sample)), 0) AS cost_usd,
        coalesce(list_sum(list(r.list_usd ORDER BY p.seed, p.sample)), 0) AS list_usd
    FROM _planned p LEFT JOIN _stored_runs r USING (run_id) GROUP BY p.cell
)
SELECT c.cell_id, f.* EXCLUDE (_cell), c.scripted, t.* EXCLUDE (cell)
FROM _cells c JOIN counted t ON t.cell = c.cell JOIN _levels f ON f._cell = c.cell ORDER BY _place(c.cell);
