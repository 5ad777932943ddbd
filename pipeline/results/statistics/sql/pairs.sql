-- From runs to matched pairs. The tables that are not defined here describe the design (see design.py).

-- Here a repetition is one run in each cell. With items, items.sql replaces the first four views.

CREATE VIEW _repetitions AS SELECT cell, seed, run_id FROM _kept;

-- The columns that name a repetition.
CREATE VIEW _seeds AS SELECT DISTINCT seed FROM _planned;

-- The runs that count: planned, not excluded, ended, and within the reported look.
CREATE VIEW _started AS
SELECT p.cell, p.seed, p.run_id FROM _kept p SEMI JOIN _committed USING (run_id)
WHERE p.turn <= (SELECT upto FROM _look);

-- Their usable values. NaN and infinity fail the comparison, as do numbers whose moments would overflow.
CREATE VIEW _values AS
SELECT r.cell, r.seed, r.run_id, m.metric, m.value
FROM _run_metrics m JOIN _started r USING (run_id) WHERE abs(m.value) < 1e70;

CREATE VIEW _names AS FROM _seeds;

-- What the intervals do not generalise to, if that needs saying.
CREATE VIEW _scope AS SELECT NULL::VARCHAR AS note;

-- A metric that is declared binary but holds other values is treated as continuous. `is_share` allows for
-- those between 0 and 1, as when a run has several scores.
CREATE VIEW _metrics AS
WITH seen AS (
    SELECT metric, bool_or(value NOT IN (0, 1) AND isfinite(value)) AS graded,
        bool_or(value NOT BETWEEN 0 AND 1 AND isfinite(value)) AS beyond,
        count(*) FILTER (isfinite(value)) AS defined, max(count(*)) OVER () AS most
    FROM _run_metrics GROUP BY metric
), ended AS (
    SELECT count(*) AS total FROM _kept SEMI JOIN _committed USING (run_id)
)
SELECT metric, d.position, coalesce(d.kind, 'continuous') AS kind, coalesce(d.description, '') AS description,
    coalesce(d.main, false) AS main, d.defined_when, coalesce(d.model_labelled, false) AS model_labelled,
    coalesce(d.kind = 'binary' AND seen.graded IS NOT true, false) AS is_rate,
    coalesce(d.kind = 'binary' AND seen.beyond IS NOT true, false) AS is_share,
    -- While every run has failed, the declared metrics still report the pairs that they lost.
    seen.metric IS NOT NULL OR (NOT EXISTS (FROM seen) AND EXISTS (FROM _committed)) AS shown,
    concat_ws(' ',
        CASE WHEN seen.defined < seen.most OR (d.defined_when IS NOT NULL AND coalesce(seen.defined, 0) < ended.total)
            THEN concat_ws(' ', 'Not defined for every run.', 'Only when: ' || rtrim(d.defined_when, '.') || '.') END,
        CASE WHEN d.model_labelled THEN 'Model-labelled.' END,
        CASE WHEN d.kind = 'binary' AND seen.beyond THEN 'Declared binary, but not all 0 or 1.'
            WHEN d.kind = 'binary' AND seen.graded THEN 'A run''s value is a share, and not only 0 or 1.' END,
        c.note, (SELECT note FROM _caveats WHERE _caveats.metric IS NULL), (FROM _scope)) AS about
FROM _declared d FULL JOIN seen USING (metric) CROSS JOIN ended
LEFT JOIN (SELECT metric, string_agg(note, ' ' ORDER BY note) AS note FROM _caveats GROUP BY metric) c USING (metric);

-- What each metric means, and its kind.
CREATE VIEW metric_info AS
SELECT metric, kind, description, main, defined_when, model_labelled FROM _metrics ORDER BY position, metric;

-- Each cell along each factor. A level's `position` is where the grid lists it, and its `rank` where it is shown.
CREATE VIEW _placed AS
SELECT c.cell, f.axis, f.factor, c.positions[f.axis] AS position, c.ranks[f.axis] AS rank,
    f.levels[position] AS level, f.numbers[position] AS number, c.ranks[:f.axis - 1] || c.ranks[f.axis + 1:] AS rest,
    c.is_baseline[f.axis] OR list_contains(getvariable('baselines')::VARCHAR[], level)
        OR list_contains(TRY_CAST(getvariable('baselines') AS DOUBLE[]), number) AS is_baseline
FROM _cells c, _factors f;

-- Each two cells that differ in exactly one factor, once. The earlier level is the baseline. Along a factor with
-- very many pairs, only the first level is one, and any that `SET VARIABLE baselines = [...]` names.
CREATE VIEW _pairs AS
SELECT row_number() OVER (ORDER BY a.axis, a.rest, b.rank, a.rank) AS pair,
    a.axis, a.factor, a.level, b.level AS baseline, a.position, a.cell AS level_cell, b.cell AS baseline_cell
FROM _placed a JOIN (FROM _placed WHERE is_baseline) b ON a.axis = b.axis AND a.rest = b.rest AND a.position > b.position;

-- The seeds that are planned for both cells of a pair, and whether either run has ended.
CREATE VIEW _pair_seeds AS
WITH planned AS (
    SELECT p.cell, p.seed, r.run_id IS NOT NULL AS started FROM _repetitions p LEFT JOIN _started r USING (run_id)
)
SELECT p.pair, a.seed, a.started OR b.started AS started
FROM _pairs p
JOIN planned a ON a.cell = p.level_cell
JOIN planned b ON b.cell = p.baseline_cell AND b.seed = a.seed;

-- Left to itself, DuckDB would first match each cell's values with those of every other cell.
CREATE VIEW _matched AS
WITH sides AS MATERIALIZED (
    SELECT p.pair, p.baseline_cell, v.metric, v.seed, v.value, v.run_id FROM _pairs p JOIN _values v ON v.cell = p.level_cell
)
SELECT a.pair, a.metric, a.seed, a.value AS x, b.value AS y, a.run_id AS x_run, b.run_id AS y_run
FROM sides a JOIN _values b ON b.cell = a.baseline_cell AND b.seed = a.seed AND b.metric = a.metric;

CREATE VIEW _pair_counts AS
SELECT pair, count(*) AS planned, count(*) FILTER (started) AS started FROM _pair_seeds GROUP BY pair;

-- One row per pair of cells and metric, with both arms and their differences as lists.
CREATE VIEW _paired AS
WITH sorted AS (
    SELECT pair, metric, _sample(x, seed) AS xs, _sample(y, seed) AS ys, count(*) AS used,
        max(greatest(abs(x), abs(y))) AS scale
    FROM _matched GROUP BY pair, metric
)
SELECT p.*, m.metric, m.position AS metric_position, m.is_rate, m.about, s.scale, look.alpha, look.z,
    s.xs, s.ys, [r[1] - r[2] FOR r IN if(s.xs IS NULL, NULL, list_zip(s.xs, s.ys))] AS sample,
    coalesce(c.started - coalesce(s.used, 0), 0) AS dropped,
    coalesce(c.planned - c.started, 0) AS pending
FROM _pairs p CROSS JOIN (FROM _metrics WHERE shown) m CROSS JOIN _look look
LEFT JOIN _pair_counts c ON c.pair = p.pair
LEFT JOIN sorted s ON s.pair = p.pair AND s.metric = m.metric;

-- The matched pairs behind `contrasts`, one row per seed.
CREATE VIEW differences AS
SELECT d.metric, p.factor, p.level, p.baseline, f.* EXCLUDE (_cell, _axis, _across), u.*,
    d.x AS level_value, d.y AS baseline_value, d.x - d.y AS diff,
    d.x_run AS level_run_id, d.y_run AS baseline_run_id
FROM _matched d JOIN _pairs p ON p.pair = d.pair JOIN _names u ON u.seed = d.seed
JOIN _others f ON f._cell = p.level_cell AND f._axis = p.axis AND f._across = p.axis
ORDER BY d.metric, p.pair, d.seed;
