-- Each metric averaged over all levels of one factor, the others fixed, as a model's score is over all of its partners.
CREATE VIEW margins AS
WITH placed AS (
    SELECT axis, rest, factor, cell, count(*) OVER (PARTITION BY axis, rest) AS size,
        min(cell) OVER (PARTITION BY axis, rest) AS first_cell
    FROM _placed QUALIFY size > 1 AND size = (SELECT len(levels) FROM _factors f WHERE f.axis = _placed.axis)
), whole AS (
    SELECT p.axis, p.factor, p.first_cell, v.metric, v.seed, _mean(v.value) AS value
    FROM placed p JOIN _values v USING (cell) GROUP BY p.axis, p.factor, p.first_cell, v.metric, v.seed HAVING count(*) = max(p.size)
), sorted AS (
    SELECT axis, factor, first_cell, metric, list_sort(_sample(value, seed)) AS sample, max(abs(value)) AS scale
    FROM whole GROUP BY axis, factor, first_cell, metric
), samples AS (
    SELECT s.*, m.position, m.about, look.alpha, look.z, if(m.is_rate, 'Wilson', 't') AS method
    FROM sorted s JOIN _metrics m USING (metric) CROSS JOIN _look look
)
SELECT e.metric, e.factor, f.* EXCLUDE (_cell, _axis, _across), e.n, e.mean, e.ci_low, e.ci_high, e.method,
    _note([_about_sample(e.n, e.varies), nullif(e.about, ''), e.look_note]) AS note, e.t_low, e.t_high
FROM _means('samples') e JOIN _others f ON f._cell = e.first_cell AND f._axis = e.axis AND f._across = e.axis
ORDER BY e.position, e.metric, e.axis, _place(e.first_cell);
