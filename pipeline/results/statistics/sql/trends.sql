-- A line is the cells that differ only in their number for one factor. Each repetition has its own least-squares
-- slope along a line, and those slopes are the sample.

-- A repetition's slope is `unit` times the sum of weight * value. The positive weights add up to 1, as in a contrast.
-- Each step stands alone, since an alias within a list's comprehension is worked out anew for every element.
CREATE VIEW _lines AS
WITH gathered AS (
    SELECT axis, factor, rest, list(number ORDER BY number) AS levels, list(cell ORDER BY number) AS along
    FROM _placed WHERE number IS NOT NULL GROUP BY ALL HAVING count(*) > 1
), centred AS (
    SELECT *, list_avg(levels) AS centre FROM gathered
), shifted AS (
    SELECT *, [x - centre FOR x IN levels] AS offsets FROM centred
), reached AS (
    SELECT *, list_sum([abs(x) FOR x IN offsets]) / 2 AS reach FROM shifted
), weighted AS (
    SELECT *, if(len(levels) = 2, [-1e0, 1e0], [x / reach FOR x IN offsets]) AS weights FROM reached
)
SELECT row_number() OVER (ORDER BY axis, rest) AS line, axis, factor, levels, along, centre, weights,
    1 / list_sum([pair[1] * pair[2] FOR pair IN list_zip(weights, offsets)]) AS unit
FROM weighted;

-- How much a metric changes per unit of a numeric factor, the other factors fixed.
CREATE VIEW trends AS
WITH points AS (
    SELECT line, len(along) AS size, unnest(along) AS cell, unnest(levels) AS level, unnest(weights) AS weight FROM _lines
), seeds AS (
    SELECT p.line, count(s.run_id) > 0 AS started
    FROM points p JOIN _repetitions r USING (cell) LEFT JOIN _started s ON s.run_id = r.run_id
    GROUP BY p.line, r.seed HAVING count(*) = max(p.size)
), counted AS (
    SELECT line, count(*) AS planned, count(*) FILTER (started) AS started FROM seeds GROUP BY line
), whole AS (
    -- Unless the truth is straight, a slope over some of the levels estimates something else.
    SELECT p.line, v.metric, v.seed, max(abs(v.value)) AS scale,
        list_sort(list({'level': p.level, 'weight': p.weight, 'value': v.value})) AS seen
    FROM points p JOIN _values v USING (cell) GROUP BY p.line, v.metric, v.seed HAVING count(*) = max(p.size)
), fitted AS (
    -- Measured from the first value, a flat repetition's slope is exactly 0.
    SELECT *, list_sum([one.weight * (one.value - seen[1].value) FOR one IN seen]) AS rise,
        list_avg([one.value FOR one IN seen]) AS height
    FROM whole
), sorted AS (
    SELECT line, metric, max(scale) AS scale, count(*) AS repetitions,
        list_sort(_sample(rise, seed)) AS rises, list_avg(list_sort(_sample(height, seed))) AS height
    FROM fitted GROUP BY line, metric
), samples AS (
    -- A t interval fails on rare events. As in Bonett and Price's interval, a rate's sample therefore gains the
    -- steepest rise and the steepest fall that are possible. They enter the interval and p, but not the slope.
    SELECT l.*, m.metric, m.position, m.about, s.scale, s.rises, s.height, s.repetitions, look.alpha, look.z,
        coalesce(c.planned, 0) AS planned, coalesce(c.started, 0) AS started, coalesce(len(s.rises), 0) AS used,
        CASE WHEN NOT m.is_rate THEN 'paired t' WHEN len(l.levels) = 2 THEN 'Tango' ELSE 'adjusted t' END AS method,
        if(method = 'adjusted t' AND used > 1, s.rises || [-1e0, 1e0], s.rises) AS sample,
        list_max(s.rises) - list_min(s.rises) > 1e-13 * s.scale AS differ,
        if(method = 'adjusted t', 1, 'infinity'::DOUBLE) AS steepest
    FROM _lines l CROSS JOIN (FROM _metrics WHERE shown) m CROSS JOIN _look look
    LEFT JOIN counted c ON c.line = l.line
    LEFT JOIN sorted s ON s.line = l.line AND s.metric = m.metric
), tested AS (
    SELECT * REPLACE (if(differ, p, NULL) AS p, if(method = 'paired t', skew, NULL) AS skew) FROM _means('samples')
)
SELECT t.metric, t.factor, f.* EXCLUDE (_cell, _axis, _across), t.used AS n, t.started - coalesce(t.repetitions, 0) AS dropped,
    t.unit * list_avg(t.rises) AS slope,
    t.unit * if(t.ci_low < -t.steepest, -t.steepest, t.ci_low) AS ci_low,
    t.unit * if(t.ci_high > t.steepest, t.steepest, t.ci_high) AS ci_high,
    t.p, t.p_holm, t.method, t.planned - t.started AS pending,
    t.height - t.unit * list_avg(t.rises) * t.centre AS intercept, t.levels AS fitted_levels,
    t.skew, _is_skewed(t.skew) AS skewed,
    _note([_about_sample(t.used, t.differ), nullif(t.about, ''), t.look_note]) AS note,
    t.unit * t.t_low AS t_low, t.unit * t.t_high AS t_high
FROM _holm('tested') t JOIN _others f ON f._cell = t.along[1] AND f._axis = t.axis AND f._across = t.axis
ORDER BY t.position, t.metric, t.line;
