-- Where a rate crosses one half along a line of cells (see trends.sql), by the method of Spearman and Kärber: the area under
-- the rates, by trapezoids, says how much of the line lies on each side.

CREATE VIEW _doses AS
WITH along AS (
    SELECT line, unnest(along) AS cell, unnest(levels) AS level, unnest(generate_series(1, len(levels))) AS place FROM _lines
), points AS (
    SELECT line, cell, place, (lead(level, 1, level) OVER w - lag(level, 1, level) OVER w) / 2 AS width
    FROM along WINDOW w AS (PARTITION BY line ORDER BY place)
)
SELECT p.line, p.place, p.width, v.metric, v.seed, v.value
FROM points p JOIN _values v USING (cell) SEMI JOIN (FROM _metrics WHERE is_share) USING (metric);

CREATE VIEW _dose_rates AS
SELECT line, metric, place, width, count(*) AS n, _mean(value) AS rate FROM _doses GROUP BY line, metric, place, width;

-- The method needs a rate within a tenth of 0 at one end, and of 1 at the other. `problem` says what is missing.
CREATE VIEW _crossings AS
WITH gathered AS (
    SELECT line, metric, list(rate ORDER BY place) AS rates, list_sum(list(width * rate ORDER BY place)) AS area, min(n) AS fewest
    FROM _dose_rates GROUP BY line, metric
), ends AS (
    SELECT l.*, m.metric, m.position, m.about, g.rates, g.area, g.fewest, rates[1] AS first, rates[-1] AS last,
        sign(last - first) AS direction, if(direction > 0, first, 1 - first) > 0.1 + 1e-9 AS needs_lower,
        if(direction > 0, 1 - last, last) > 0.1 + 1e-9 AS needs_higher,
        (first - 0.5) * (last - 0.5) > 0 AND list_bool_or([(rate - 0.5) * (first - 0.5) < 0 FOR rate IN rates]) AS comes_back,
        format('The rate is {:.0f}% at {:g} and {:.0f}% at {:g}.', 100 * first, levels[1], 100 * last, levels[-1]) AS at_ends
    FROM _lines l CROSS JOIN (FROM _metrics WHERE is_share AND shown) m LEFT JOIN gathered g USING (line, metric)
)
SELECT *, if(direction > 0, levels[-1] - area, levels[1] + area) AS crossing, CASE
    WHEN coalesce(len(rates) < len(levels) OR fewest < 2, true) THEN 'Each level needs values from two repetitions or more.'
    WHEN comes_back THEN format('{} It passes one half and comes back, so it has no single threshold.', at_ends)
    WHEN direction = 0 THEN format('{} Add {} levels of {}, or {} ones if the rate falls as that rises.',
        at_ends, if(first < 0.5, 'higher', 'lower'), factor, if(first < 0.5, 'lower', 'higher'))
    WHEN needs_lower OR needs_higher THEN format('{} Add {} levels of {}, until it is near 0% at one end and 100% at the other.',
        at_ends, concat_ws(' and ', if(needs_lower, 'lower', NULL), if(needs_higher, 'higher', NULL)), factor) END AS problem
FROM ends;

-- What each repetition says of the threshold. If it has a value at every level, that is its own area. Otherwise these numbers
-- still have the estimate as their mean, and its variance: a level adds its binomial variance where no run is matched.
CREATE VIEW _crossing_values AS
WITH parts AS (
    SELECT d.line, d.metric, d.seed, list_sum(list(d.width * (d.value - r.rate) / sqrt(r.n * (r.n - 1)) ORDER BY d.place)) AS part
    FROM _doses d JOIN _dose_rates r USING (line, metric, place) WHERE r.n > 1 GROUP BY d.line, d.metric, d.seed
), sized AS (
    SELECT *, count(*) OVER (PARTITION BY line, metric) AS seeds FROM parts
)
SELECT s.line, s.metric, s.seed, c.crossing - c.direction * s.part * sqrt(s.seeds * (s.seeds - 1)) AS value
FROM sized s JOIN _crossings c USING (line, metric) WHERE c.problem IS NULL;

-- With fewer than two rates between 0 and 1, nothing shows where the curve lies between the two levels at which it passes one
-- half. The interval is then widened by a slack to take both in.
CREATE VIEW _thresholds AS
WITH sorted AS (
    SELECT line, metric, list_sort(_sample(value, seed)) AS sample FROM _crossing_values GROUP BY line, metric
), samples AS (
    SELECT c.*, s.sample, greatest(abs(c.levels[1]), abs(c.levels[-1])) AS scale, 't' AS method, look.alpha, look.z,
        len([rate FOR rate IN c.rates IF rate > 0 AND rate < 1]) < 2 AS is_steep,
        list_max([c.levels[i] FOR i IN range(1, len(c.levels) + 1) IF c.direction * (c.rates[i] - 0.5) < 0]) AS below,
        list_min([c.levels[i] FOR i IN range(1, len(c.levels) + 1) IF c.direction * (c.rates[i] - 0.5) > 0]) AS above
    FROM _crossings c LEFT JOIN sorted s USING (line, metric) CROSS JOIN _look look
)
SELECT *, if(is_steep, greatest(0, ci_low - least(below, above)), 0) AS slack_low,
    if(is_steep, greatest(0, greatest(below, above) - ci_high), 0) AS slack_high,
    CASE WHEN is_steep AND problem IS NULL THEN format(
        'The rate changes too steeply to place the threshold between {:g} and {:g}.', least(below, above), greatest(below, above))
    END AS steep_note
FROM _means('samples');

-- For each binary metric and numeric factor, the other factors fixed: the level at which the rate crosses one half.
CREATE VIEW thresholds AS
SELECT t.metric, t.factor, if(t.problem IS NULL, t.n, coalesce(t.fewest, 0)) AS n, t.mean AS threshold,
    t.ci_low - t.slack_low AS ci_low, t.ci_high + t.slack_high AS ci_high,
    _note([t.problem, t.steep_note, nullif(t.about, ''), t.look_note]) AS note, f.* EXCLUDE (_cell, _axis, _across)
FROM _thresholds t JOIN _others f ON f._cell = t.along[1] AND f._axis = t.axis AND f._across = t.axis
ORDER BY t.position, t.metric, t.line;
