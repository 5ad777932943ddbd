-- Who sat where, and what treating some seats does to them and to the others. `_mixes` has each cell in which someone is
-- treated, with its `control`: the same cell with nobody treated. `_cast` has each cell's models, by role.

CREATE VIEW _agents AS
WITH spawned AS (
    SELECT run_id, seq, agent, payload ->> 'role' AS role, TRY_CAST(payload ->> 'seat' AS BIGINT) AS seat,
        TRY_CAST(payload ->> 'treated' AS BOOLEAN) AS is_treated
    FROM events WHERE kind = 'spawn'
)
SELECT run_id, seq, agent, role, coalesce(seat, row_number() OVER (PARTITION BY run_id, role ORDER BY seq) - 1) AS seat,
    coalesce(is_treated, false) AS is_treated
FROM spawned;

CREATE VIEW _played AS
SELECT a.*, coalesce(if(a.is_treated, c.of_treated, NULL), c.models[list_position(c.roles, a.role)],
    c.models[list_position(c.roles, 'agent')]) AS model
FROM _agents a JOIN _planned p USING (run_id) JOIN _cast c USING (cell);

-- One row per agent of each run, with its seat in its role and the model that played it.
CREATE VIEW agents AS
SELECT a.run_id, a.agent, a.role, a.seat, a.model, a.is_treated
FROM _played a JOIN _planned p USING (run_id) ORDER BY _place(p.cell), p.seed, p.sample, a.seq;

-- For each repetition, the mean of the treated seats or of the others (x), and of those same seats in the control (y).
CREATE VIEW _seat_pairs AS
WITH by_agent AS (
    SELECT cell, seed, sample, run_id, metric, agent, _mean(value) AS value FROM _inner_scores WHERE agent IS NOT NULL
    GROUP BY cell, seed, sample, run_id, metric, agent
), by_seat AS MATERIALIZED (
    SELECT cell, seed, sample, metric, role, seat, is_treated, _mean(value) AS value
    FROM by_agent JOIN _agents USING (run_id, agent) GROUP BY cell, seed, sample, metric, role, seat, is_treated
), sides AS MATERIALIZED (
    SELECT s.*, m.control FROM by_seat s JOIN _mixes m USING (cell)
), by_run AS (
    SELECT a.cell, a.seed, a.metric, a.is_treated, _mean(a.value) AS x, _mean(b.value) AS y
    FROM sides a JOIN by_seat b ON b.cell = a.control AND b.seed = a.seed AND b.sample = a.sample AND b.metric = a.metric
        AND b.role = a.role AND b.seat = a.seat
    GROUP BY a.cell, a.seed, a.sample, a.metric, a.is_treated
)
SELECT cell, seed, metric, if(is_treated, 'direct', 'spillover') AS effect, _mean(x) AS x, _mean(y) AS y
FROM by_run GROUP BY cell, seed, metric, is_treated;

CREATE VIEW _mix_effects AS
WITH counted AS (
    SELECT m.cell, count(DISTINCT r.seed) AS started FROM _mixes m JOIN _started r ON r.cell IN (m.cell, m.control) GROUP BY m.cell
), sorted AS (
    SELECT cell, metric, effect, _sample(x - y, seed) AS sample, list_avg(_sample(x, seed)) AS level_mean,
        list_avg(_sample(y, seed)) AS baseline_mean, count(*) AS used, max(greatest(abs(x), abs(y))) AS scale
    FROM _seat_pairs GROUP BY cell, metric, effect
), samples AS (
    SELECT x.cell, x.treated, x.control, m.metric, m.position, m.about, e.effect, s.sample, s.level_mean, s.baseline_mean, s.scale,
        look.alpha, look.z, coalesce(c.started, 0) - coalesce(s.used, 0) AS dropped, if(m.is_share, 'Tango', 'paired t') AS method
    FROM _mixes x CROSS JOIN (VALUES ('direct'), ('spillover')) e(effect) CROSS JOIN _look look
    CROSS JOIN (FROM _metrics WHERE metric IN (SELECT metric FROM _inner_scores WHERE agent IS NOT NULL)) m
    LEFT JOIN counted c ON c.cell = x.cell
    LEFT JOIN sorted s ON s.cell = x.cell AND s.metric = m.metric AND s.effect = e.effect
    WHERE s.used > 0 OR e.effect = 'direct' OR x.treated < x.seats
), tested AS (
    FROM _means('samples')
)
SELECT *, _note([
    if(control IS NULL, 'The grid has no such cell with nobody treated. Add the level mix.treated=0.', _about_sample(n, varies)),
    nullif(about, ''), look_note]) AS note
FROM _holm('tested');

-- The direct effect on the treated seats and the spillover on the others, each against the same seats with nobody treated.
CREATE VIEW mix_effects AS
SELECT e.metric, e.treated, e.effect, f.* EXCLUDE (_cell), e.n, e.dropped, e.mean AS diff, e.ci_low, e.ci_high, e.p, e.p_holm,
    e.method, e.sd, e.level_mean, e.baseline_mean, e.note, e.t_low, e.t_high
FROM _mix_effects e JOIN _beside_treated f ON f._cell = e.cell ORDER BY e.position, e.metric, _place(e.cell), e.effect;

CREATE VIEW _empty_seats AS
WITH counted AS (
    SELECT m.cell, m.treated, m.seats, count(DISTINCT a.seat) FILTER (a.is_treated) AS filled
    FROM _mixes m JOIN _kept p USING (cell) JOIN _stored_runs r USING (run_id) LEFT JOIN _agents a USING (run_id)
    WHERE r.status = 'complete' GROUP BY m.cell, m.treated, m.seats, run_id
)
SELECT 'empty_seats' AS kind, cell, bool_and(filled < treated) AS grave,
    format('In {} of {} runs, a treated seat had no agent, so fewer than {} were treated. Check that the role has all of its '
        'mix.seats={} agents.', count(*) FILTER (filled < treated), count(*), treated, seats) AS message
FROM counted GROUP BY cell, treated, seats HAVING bool_or(filled < treated);
