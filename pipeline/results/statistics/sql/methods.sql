-- Each method takes the name of a table that holds one sample a row, as a list in seed order.
-- Lists are summed in that order, so answers do not depend on threads or on how files were read.

-- The unit of an interval is the repetition, unless wordings.sql replaces these three macros.
CREATE MACRO _unit() AS 'repetition';

CREATE MACRO _unit_of(seed) AS seed;

-- An aggregate that turns one number for each seed into a sample of one number for each unit.
CREATE MACRO _sample(number, of_seed) AS list(number ORDER BY of_seed);

-- An aggregate whose last bits do not depend on the order of the rows.
CREATE MACRO _mean(number) AS list_avg(list_sort(list(number)));

CREATE MACRO _has_fractions(sample) AS coalesce(len(list_filter(sample, lambda x: x NOT IN (-1, 0, 1))) > 0, false);

CREATE MACRO _is_skewed(skew) AS coalesce(abs(skew) > 1, false);

-- The mean of `sample`, by `method`: Wilson, Tango, or else the lengthened t interval, with the plain one beside it.
-- `scale` is the size of the numbers that were subtracted: variation far below it is rounding noise.
-- Means of a binary metric's samples get a t interval within the possible range, and none if they never vary.
CREATE MACRO _means(samples) AS TABLE
WITH bounded AS (
    SELECT *, CASE WHEN method IN ('Wilson', 'Tango') AND _has_fractions(sample) THEN if(method = 'Wilson', 0, -1) END AS lowest
    FROM query_table(samples)
), described AS (
    SELECT s.* REPLACE (
            CASE lowest WHEN 0 THEN 't' WHEN -1 THEN 'paired t' ELSE method END AS method,
            if(lowest IS NULL, about, concat_ws(' ', nullif(about, ''), format(
                'Approximate for a binary metric, as {} are averaged.', if(_unit() = 'wording', 'repetitions', 'samples')
            ))) AS about
        ), look.* EXCLUDE (alpha, z),
        coalesce(len(sample), 0) AS n,
        list_avg(sample) AS mean,
        list_max(sample) - list_min(sample) > 1e-13 * scale AS varies,
        CASE WHEN varies THEN list_stddev_samp(sample) WHEN n > 1 THEN 0 END AS sd,
        len(list_filter(sample, lambda x: x = 1)) AS ups,
        len(list_filter(sample, lambda x: x = -1)) AS downs
    FROM bounded s, _look look
), shaped AS (
    SELECT *, (n - 1)::DOUBLE AS df, sd / sqrt(n) AS se,
        CASE WHEN method NOT IN ('Wilson', 'Tango') THEN _skew(sample, mean, sd) END AS skew
    FROM described
), studentised AS (
    SELECT *, _t_reaching_zero(mean, se, skew, n) AS t,
        CASE WHEN method NOT IN ('Wilson', 'Tango') AND (varies OR lowest IS NULL) THEN _t_critical(alpha, df) END AS q
    FROM shaped
), tested AS (
    SELECT *,
        CASE WHEN method = 'Wilson' THEN wilson(ups, n, z := z)
            WHEN method = 'Tango' THEN CASE WHEN n > 1 THEN tango(ups, downs, n, z := z) END
            ELSE t_interval(mean, se, skew, n, q) END AS limits,
        CASE WHEN NOT varies OR alpha IS NULL THEN NULL
            WHEN method = 'Tango' THEN mcnemar_mid_p(ups, downs)
            ELSE _t_p(t, df) END AS nominal_p
    FROM studentised
)
SELECT * EXCLUDE (df, se, t, q, limits, nominal_p, lowest),
    if(limits.low < lowest, lowest, limits.low) AS ci_low,
    if(lowest IS NOT NULL AND limits.high > 1, 1, limits.high) AS ci_high,
    mean - q * se AS t_low, mean + q * se AS t_high,
    _over_looks(nominal_p, nominal, overall) AS p
FROM tested;

-- Holm's adjustment of `p`, within each metric.
CREATE MACRO _holm(tests) AS TABLE
WITH scaled AS (
    SELECT *, p * (count(p) OVER (PARTITION BY metric) + 1 - rank() OVER (PARTITION BY metric ORDER BY p)) AS scaled_p
    FROM query_table(tests)
)
SELECT * EXCLUDE (scaled_p),
    CASE WHEN p IS NOT NULL THEN least(1, max(scaled_p) OVER (PARTITION BY metric ORDER BY p)) END AS p_holm
FROM scaled;

-- Fieller's set for mean(xs) / mean(ys): every r for which a t test of x - r * y does not reject zero.
-- That is a * r^2 - 2 * b * r + c <= 0: an interval if a > 0, else all numbers, or all outside a gap.
-- An interval is lengthened like any other, by the skewness of x - r * y at the estimate.
-- If x is the same multiple of y throughout, as when it is always 0, the set is one point, and no limits are given.
CREATE MACRO _fieller(samples) AS TABLE
WITH described AS (
    SELECT *, coalesce(len(xs), 0) AS n, list_avg(xs) AS mx, list_avg(ys) AS my,
        list_var_samp(xs) AS vx, list_var_samp(ys) AS vy, (n - 1)::DOUBLE AS df
    FROM query_table(samples)
), spread AS (
    SELECT *, _t_critical(alpha, df) AS t,
        list_sum([(xs[i] - mx) * (ys[i] - my) FOR i IN range(1, n + 1)]) / (n - 1) AS cxy,
        [my * xs[i] - mx * ys[i] FOR i IN range(1, n + 1)] AS residuals, list_var_samp(residuals) AS residual
    FROM described
), quadratic AS (
    SELECT *, t * t / n AS q, my * my - q * vy AS a, mx * my - q * cxy AS b,
        q * (residual - q * (vx * vy - cxy * cxy)) AS discriminant,
        sqrt(greatest(0, discriminant)) AS root,
        sqrt(residual) > 1e-13 * abs(mx * my) AS varies,
        sqrt(residual / n) / (my * my) AS se, _skew(residuals, 0, sqrt(residual)) AS skew
    FROM spread
)
SELECT * EXCLUDE (mx, my, vx, vy, df, t, q, cxy, residuals, residual, a, b, discriminant, root, se, skew),
    mx / nullif(my, 0) AS ratio,
    CASE WHEN a > 0 AND varies THEN (b - root) / a END AS t_low,
    CASE WHEN a > 0 AND varies THEN (b + root) / a END AS t_high,
    t_low - se * _lengthening(t, -skew, n) AS ci_low, t_high + se * _lengthening(t, skew, n) AS ci_high,
    CASE WHEN a < 0 AND root > 0 THEN (b + root) / a END AS gap_low,
    CASE WHEN a < 0 AND root > 0 THEN (b - root) / a END AS gap_high,
    CASE WHEN a <= 0 THEN 'Unbounded: the denominator cannot be told from zero.'
        WHEN mx = 0 AND vx = 0 THEN 'No interval: the numerator is always 0.' END AS no_limits
FROM quadratic;

-- The sentences that apply, or NULL.
CREATE MACRO _note(sentences) AS nullif(array_to_string(sentences, ' '), '');

CREATE MACRO _about_units(n, varies, unit) AS CASE
    WHEN n = 0 THEN 'No data.'
    WHEN n = 1 THEN format('Only one {}.', unit)
    WHEN NOT varies THEN format('No variation between {}s.', unit) END;

CREATE MACRO _about_sample(n, varies) AS _about_units(n, varies, _unit());

CREATE MACRO _about_rate(is_rate) AS CASE WHEN is_rate THEN 'Approximate for a binary metric.' END;
