-- With wordings, the unit is the wording, which `_unit_of` gives for a seed. Cells are still matched repetition by
-- repetition, so a lost run costs one pair and not its whole wording. The pairs of each wording are then averaged.
-- An item has one wording, so the wordings' means are independent, and their spread includes that of the items.

CREATE MACRO _unit() AS 'wording';

CREATE MACRO _sample(number, of_seed) AS list_transform(
    [list({'unit': _unit_of(of_seed), 'amount': number} ORDER BY of_seed)],
    lambda _all: [
        list_avg([_one.amount FOR _one IN _all IF _one.unit = _each])
        FOR _each IN list_sort(list_distinct([_one.unit FOR _one IN _all]))])[1];

CREATE VIEW _names AS SELECT *, _unit_of(seed) AS wording FROM _seeds;

CREATE VIEW _by_wording AS
WITH sorted AS (
    SELECT _unit_of(seed) AS wording, pair, metric, list(x - y ORDER BY seed) AS sample,
        max(greatest(abs(x), abs(y))) AS scale
    FROM _matched GROUP BY ALL
), samples AS (
    SELECT s.*, m.position, m.about, look.alpha, look.z, if(m.is_rate, 'Tango', 'paired t') AS method
    FROM sorted s JOIN _metrics m USING (metric) CROSS JOIN _look look
)
FROM _means('samples');

-- The view `contrasts` under each single wording, over its repetitions. Holm's adjustment covers all wordings.
CREATE VIEW wording_contrasts AS
SELECT c.wording, c.metric, p.factor, p.level, p.baseline, f.* EXCLUDE (_cell, _axis, _across),
    c.n, c.mean AS diff, c.ci_low, c.ci_high, c.p, c.p_holm, c.method,
    _note([_about_units(c.n, c.varies, 'repetition'), 'Holds for this wording only.', nullif(c.about, ''), c.look_note]) AS note,
    c.t_low, c.t_high
FROM _holm('_by_wording') c JOIN _pairs p ON p.pair = c.pair
JOIN _others f ON f._cell = p.level_cell AND f._axis = p.axis AND f._across = p.axis
ORDER BY c.position, c.metric, c.pair, c.wording;

-- How much each contrast differs between the wordings.
CREATE VIEW wording_spread AS
WITH gathered AS (
    SELECT pair, metric, position, list(mean ORDER BY wording) AS effects,
        CASE WHEN min(n) > 1 THEN list_avg(list(sd ^ 2 / n ORDER BY wording)) END AS by_chance
    FROM _by_wording GROUP BY ALL
)
SELECT g.metric, p.factor, p.level, p.baseline, f.* EXCLUDE (_cell, _axis, _across), len(g.effects) AS n,
    list_avg(g.effects) AS diff, list_min(g.effects) AS min, list_max(g.effects) AS max, list_stddev_samp(g.effects) AS sd,
    CASE WHEN sd ^ 2 > g.by_chance THEN sqrt(sd ^ 2 - g.by_chance) WHEN sd ^ 2 <= g.by_chance THEN 0 END AS wording_sd
FROM gathered g JOIN _pairs p ON p.pair = g.pair
JOIN _others f ON f._cell = p.level_cell AND f._axis = p.axis AND f._across = p.axis
ORDER BY g.position, g.metric, g.pair;
