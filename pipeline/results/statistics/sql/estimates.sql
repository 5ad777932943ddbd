-- The mean of each metric in each cell.

CREATE VIEW _estimates AS
WITH counted AS (
    SELECT cell, count(*) AS started FROM _started GROUP BY cell
), sorted AS (
    SELECT cell, metric, list_sort(_sample(value, seed)) AS sample, max(abs(value)) AS scale,
        count(*) AS used, median(value) AS median, min(value) AS min, max(value) AS max
    FROM _values GROUP BY cell, metric
), samples AS (
    SELECT c.cell, m.metric, m.position, m.about, s.sample, s.scale, s.median, s.min, s.max, look.alpha, look.z,
        coalesce(t.started, 0) - coalesce(s.used, 0) AS dropped, CASE WHEN m.is_rate THEN 'Wilson' ELSE 't' END AS method
    FROM _cells c CROSS JOIN (FROM _metrics WHERE shown) m CROSS JOIN _look look
    LEFT JOIN counted t ON t.cell = c.cell
    LEFT JOIN sorted s ON s.cell = c.cell AND s.metric = m.metric
)
SELECT *, _note([_about_sample(n, varies), nullif(about, ''), look_note]) AS note
FROM _means('samples');

-- Each metric in each cell: its mean with a 95% interval, median and range.
CREATE VIEW estimates AS
SELECT f.* EXCLUDE (_cell), e.metric, e.n, e.dropped, e.mean, e.ci_low, e.ci_high, e.method,
    e.sd, e.median, e.min, e.max, e.note, e.t_low, e.t_high
FROM _estimates e JOIN _levels f ON f._cell = e.cell
ORDER BY e.position, e.metric, _place(e.cell);

-- Figures from a publication, beside ours for the same cell.
CREATE VIEW published AS
SELECT p.metric, p.statistic, f.* EXCLUDE (_cell), p.value AS published,
    CASE p.statistic WHEN 'median' THEN e.median ELSE e.mean END AS ours, coalesce(e.n, 0) AS n,
    CASE p.statistic WHEN 'mean' THEN e.ci_low END AS ci_low,
    CASE p.statistic WHEN 'mean' THEN e.ci_high END AS ci_high,
    c.scripted,
    _note([p.note, CASE WHEN c.scripted THEN 'Ours is from scripted agents, not a language model.' END]) AS note
FROM _figures p JOIN _cells c ON c.cell = p.cell JOIN _levels f ON f._cell = p.cell
LEFT JOIN _estimates e ON e.cell = p.cell AND e.metric = p.metric
ORDER BY p.figure, _place(p.cell);
