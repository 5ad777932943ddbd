-- The equal-tailed bootstrap-t, with 1,999 resamples of whole pairs.
-- Draws come from MD5 of their address, so they are the same on every machine and in every version.

CREATE MACRO _pick(n, draw, i) AS (md5_number_lower(concat_ws('/', n, draw, i)) % n::UBIGINT)::BIGINT + 1;

-- One row per sample and resample: how far the mean has moved, and the standard deviation.
CREATE MACRO _resampled(samples) AS TABLE
WITH draws AS (
    SELECT n, [_pick(n, draw, i) FOR i IN range(n)] AS picks
    FROM (SELECT DISTINCT n FROM query_table(samples)), range(1999) draws(draw)
), resampled AS (
    SELECT pair, metric, n, mean, scale, list_select(sample, picks) AS picked FROM query_table(samples) JOIN draws USING (n)
)
SELECT pair, metric, n, scale, list_avg(picked) - mean AS shift, list_stddev_samp(picked) AS sd FROM resampled;

-- The same for large samples. A resample is a count of how often each pair is picked, and those counts, rotated
-- against the pairs, are another. Five are drawn, and each is rotated 400 ways. The pairs are shuffled first, or
-- an order in them would make the rotations alike. Measured from the median, a resample of equal values is exactly 0.
CREATE MACRO _rotated(samples) AS TABLE
WITH places AS (
    SELECT n, unnest(generate_series(1, n)) AS place FROM (SELECT DISTINCT n FROM query_table(samples))
), shuffles AS (
    SELECT n, list(place ORDER BY md5_number_lower(concat_ws('/', n, place)), place) AS shuffle FROM places GROUP BY n
), picks AS (
    SELECT n, draw, _pick(n, draw, place) AS place, count(*) AS times FROM places, range(5) draws(draw) GROUP BY ALL
), counts AS (
    SELECT n, draw, list(coalesce(times, 0)::DOUBLE ORDER BY place) AS counts
    FROM places CROSS JOIN range(5) draws(draw) LEFT JOIN picks USING (n, draw, place) GROUP BY n, draw
), centred AS (
    SELECT pair, metric, n, mean, scale, list_median(sample) AS centre, list_select(sample, shuffle) AS shuffled
    FROM query_table(samples) JOIN shuffles USING (n)
), powers AS (
    SELECT * EXCLUDE (shuffled), [x - centre FOR x IN shuffled] AS firsts, [x * x FOR x IN firsts] AS seconds FROM centred
), wheels AS (
    SELECT * EXCLUDE (counts), counts || counts AS wheel FROM powers JOIN counts USING (n)
), summed AS (
    -- list_reduce takes one rotation at a time, where list_transform would hold them all in memory.
    SELECT pair, metric, n, mean, scale, centre, unnest(list_reduce(
        [[[turn * (n // 400)]] FOR turn IN range(if(draw = 0, 399, 400))]::DOUBLE[][][],
        lambda done, start: done || list_transform(
            [wheel[start[1][1]::BIGINT + 1:start[1][1]::BIGINT + n]],
            lambda times: [list_dot_product(times, firsts) / n, list_dot_product(times, seconds) / n]),
        []::DOUBLE[][])) AS averages
    FROM wheels
)
SELECT pair, metric, n, scale, averages[1] + (centre - mean) AS shift,
    sqrt(greatest(0, averages[2] - averages[1] ^ 2) * n / (n - 1)) AS sd
FROM summed;

-- The rows of `bootstrap_contrasts` for a list of metrics, or for all if it is NULL. No others are resampled.
CREATE MACRO bootstrap_of(chosen, only_skewed := false) AS TABLE
WITH samples AS (
    SELECT *, 'paired t' AS method FROM _paired
    WHERE (NOT is_rate OR _has_fractions(sample)) AND (chosen IS NULL OR list_contains(chosen::VARCHAR[], metric))
), described AS (
    FROM _means('samples') WHERE NOT only_skewed OR _is_skewed(skew)
), small AS (
    FROM described WHERE varies AND n BETWEEN 5 AND 1000
), large AS (
    FROM described WHERE varies AND n > 1000
), moments AS (
    FROM _resampled('small') UNION ALL FROM _rotated('large')
), pivots AS (
    SELECT pair, metric, list_sort(list(CASE
        WHEN sd > 1e-13 * scale THEN shift / sd * sqrt(n)
        WHEN abs(shift) > 1e-13 * scale THEN sign(shift) * 'infinity'::DOUBLE ELSE 0 END)) AS ts
    FROM moments GROUP BY pair, metric
), limits AS (
    SELECT d.*, ts, nullif(floor(1000 * alpha + 1e-9)::BIGINT, 0) AS k,
        mean - ts[-k] * sd / sqrt(n) AS low, mean - ts[k] * sd / sqrt(n) AS high,
        mean / sd * sqrt(n) AS observed
    FROM described d LEFT JOIN pivots USING (pair, metric)
), tested AS (
    SELECT *, CASE WHEN ts IS NOT NULL AND alpha IS NOT NULL THEN least(1, (1 + least(
        len(list_filter(ts, lambda t: t >= observed)), len(list_filter(ts, lambda t: t <= observed)))) / 1000)
        END AS nominal_p
    FROM limits
)
SELECT b.metric, b.factor, b.level, b.baseline, f.* EXCLUDE (_cell, _axis, _across), b.n, b.dropped, b.mean AS diff,
    CASE WHEN isfinite(b.low) THEN b.low END AS ci_low, CASE WHEN isfinite(b.high) THEN b.high END AS ci_high,
    _over_looks(b.nominal_p, b.nominal, b.overall) AS p, 'bootstrap-t' AS method,
    _note([
        coalesce(_about_sample(b.n, b.varies), CASE
            WHEN b.n < 5 THEN 'The bootstrap needs 5 pairs.'
            WHEN b.k IS NULL AND b.alpha IS NOT NULL THEN 'This look is too strict for 1,999 resamples.'
            WHEN NOT isfinite(b.high - b.low) THEN 'Unbounded: too many of the differences are equal.' END),
        nullif(b.about, ''), b.look_note]) AS note
FROM tested b JOIN _others f ON f._cell = b.level_cell AND f._axis = b.axis AND f._across = b.axis
ORDER BY b.metric_position, b.metric, b.pair;

-- The contrasts of metrics that are not binary, by the bootstrap-t, as a second opinion on skewed differences.
CREATE VIEW bootstrap_contrasts AS FROM bootstrap_of(NULL);
