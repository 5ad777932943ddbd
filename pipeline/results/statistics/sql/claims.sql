-- A test is a weighted sum of metrics in cells (_terms), taken seed by seed. In a ratio the terms with
-- a negative weight are the denominator. All intervals hold jointly: each is at alpha / m for m tests.

-- ln((a / b) / (c / d)) for the list [a, b, c, d].
CREATE MACRO _ln_double_ratio(four) AS
    CASE WHEN list_min(four) > 0 THEN ln(four[1]) - ln(four[2]) - ln(four[3]) + ln(four[4]) END;

-- For a ratio of two ratios of means, `sample` becomes the jackknife's pseudo-values of its logarithm, centred on the
-- estimate, so that their t interval is the jackknife's. `corners` holds the four cells' samples.
CREATE MACRO _jackknife(samples) AS TABLE
WITH summed AS (
    SELECT *, [list_sum(corner) FOR corner IN corners] AS sums FROM query_table(samples)
), left_out AS (
    SELECT *, [_ln_double_ratio([sums[i] - corners[i][k] FOR i IN [1, 2, 3, 4]]) FOR k IN range(1, len(corners[1]) + 1)] AS rests
    FROM summed
), centred AS (
    SELECT *, len(rests) AS seeds, CASE WHEN list_count(rests) = len(rests) THEN list_avg(rests) END AS centre FROM left_out
)
SELECT * EXCLUDE (sums, rests, seeds, centre) REPLACE (1 AS scale,
        [_ln_double_ratio(sums) + (seeds - 1) * (centre - rest) FOR rest IN rests] AS sample),
    CASE WHEN seeds > 1 AND centre IS NULL
        THEN format('No interval: each of the four means must be above 0, also without any one {}.', _unit()) END AS no_limits
FROM centred;

-- A term that is `derived` from its metric has its values in derived_claims.sql. Its `slack` widens the interval.
CREATE VIEW _claim_values AS
SELECT run_id, metric, '' AS derived, value, 0e0 AS slack_low, 0e0 AS slack_high, NULL::VARCHAR AS remark FROM _values;

CREATE VIEW _tested AS
WITH terms AS (
    SELECT t.*, count(*) OVER (PARTITION BY t.test) AS size, coalesce(m.is_rate, false) AND t.derived = '' AS is_rate, m.about
    FROM _terms t LEFT JOIN _metrics m USING (metric)
), seeds AS (
    SELECT t.test, p.seed, count(v.value) = max(t.size) AS usable, count(r.run_id) > 0 AS started,
        list_sum(list(t.weight * v.value ORDER BY t.term)) AS total, max(abs(v.value)) AS scale,
        max(v.value) FILTER (t.weight > 0) AS x, max(v.value) FILTER (t.weight < 0) AS y,
        list(v.value ORDER BY t.term) AS parts, max(v.remark) AS remark,
        sum(if(t.weight > 0, v.slack_low, v.slack_high)) AS slack_low, sum(if(t.weight > 0, v.slack_high, v.slack_low)) AS slack_high
    FROM terms t JOIN _repetitions p USING (cell)
    LEFT JOIN _started r ON r.run_id = p.run_id
    LEFT JOIN _claim_values v ON v.run_id = p.run_id AND v.metric = t.metric AND v.derived = t.derived
    GROUP BY t.test, p.seed HAVING count(*) = max(t.size)
), lost AS (
    SELECT test, count(*) FILTER (started AND NOT usable) AS dropped, max(remark) AS remark FROM seeds GROUP BY test
), sorted AS (
    SELECT test, max(slack_low) AS slack_low, max(slack_high) AS slack_high,
        max(scale) AS scale, _sample(total, seed) AS sample, _sample(x, seed) AS xs, _sample(y, seed) AS ys,
        [_sample(parts[1], seed), _sample(parts[2], seed), _sample(parts[3], seed), _sample(parts[4], seed)] AS corners
    FROM seeds WHERE usable GROUP BY test
), shapes AS (
    SELECT test, count(*) AS size, bool_and(is_rate) AS is_rate, max(about) AS about FROM terms GROUP BY test
), samples AS (
    SELECT t.*, s.* EXCLUDE (test), lost.dropped, look.claim_alpha AS alpha, look.claim_z AS z, CASE
        WHEN t.is_ratio THEN if(size = 2, 'Fieller', 'jackknife')
        WHEN size = 1 THEN if(is_rate, 'Wilson', 't')
        WHEN size = 2 AND is_rate THEN 'Tango'
        ELSE 'paired t' END AS method,
        _note([_about_rate(is_rate AND (t.is_ratio OR size > 2)), lost.remark, nullif(shapes.about, '')]) AS about
    FROM _tests t JOIN shapes USING (test) LEFT JOIN lost USING (test) LEFT JOIN sorted s USING (test)
    CROSS JOIN _look look
), double_ratios AS (
    FROM samples WHERE method = 'jackknife'
), sums AS (
    FROM samples WHERE NOT is_ratio UNION ALL BY NAME FROM _jackknife('double_ratios')
), quotients AS (
    FROM samples WHERE method = 'Fieller'
)
SELECT test, n, dropped, if(is_ratio, exp(mean), mean) AS estimate, if(is_ratio, exp(ci_low), ci_low - slack_low) AS ci_low,
    if(is_ratio, nullif(exp(ci_high), 'inf'), ci_high + slack_high) AS ci_high, alpha, method,
    varies OR slack_low + slack_high > 0 AS varies, about, no_limits,
    if(is_ratio, exp(t_low), t_low) AS t_low, if(is_ratio, nullif(exp(t_high), 'inf'), t_high) AS t_high
FROM _means('sums')
UNION ALL BY NAME
SELECT test, n, dropped, ratio AS estimate, ci_low, ci_high, alpha, method, varies, about, no_limits, t_low, t_high
FROM _fieller('quotients');

CREATE VIEW _final_tests AS SELECT *, false AS is_corrected, NULL::VARCHAR AS judge_note FROM _tested;

CREATE VIEW _verdicts AS
SELECT t.*, r.n, CASE WHEN t.untested IS NULL THEN coalesce(r.dropped, 0) END AS dropped,
    r.estimate, r.ci_low, r.ci_high, r.t_low, r.t_high, 1 - r.alpha AS confidence, r.method,
    r.is_corrected, r.judge_note,
    CASE
        WHEN t.untested IS NOT NULL THEN 'not tested'
        -- A t interval of no width is no evidence by itself. A sign test can still show a direction.
        WHEN NOT r.varies AND r.method NOT IN ('Wilson', 'Tango') AND (t.margin IS NOT NULL
            OR 2 * 0.5 ^ r.n > r.alpha OR abs(r.estimate - t.against) < 1e-9) THEN 'inconclusive'
        WHEN r.ci_low > t.against - t.margin AND r.ci_high < t.against + t.margin THEN 'supported'
        WHEN r.ci_low > t.against + coalesce(t.margin, 0) THEN if(t.expect = 'positive', 'supported', 'contradicted')
        WHEN r.ci_high < t.against - coalesce(t.margin, 0) THEN if(t.expect = 'negative', 'supported', 'contradicted')
        ELSE 'inconclusive' END AS verdict,
    coalesce(t.untested,
        _note([coalesce(r.no_limits, _about_sample(r.n, r.varies)), r.about, r.judge_note, look.look_note])) AS note
FROM _tests t LEFT JOIN _final_tests r USING (test) CROSS JOIN _look look;

-- The tests behind each claim, with intervals that hold jointly over the study's claims.
CREATE VIEW claim_tests AS
SELECT claim, scope, metric, comparison, expect, against, n, dropped, estimate, ci_low, ci_high, confidence,
    method, verdict, published, note, t_low, t_high
FROM _verdicts ORDER BY test;

-- The study's claims. One is supported if all of its tests are, and contradicted if any is.
CREATE VIEW claims AS
SELECT v.claim, v.scope, c.text,
    CASE WHEN bool_or(v.verdict = 'contradicted') THEN 'contradicted'
        WHEN bool_or(v.verdict = 'not tested') THEN 'not tested'
        WHEN bool_and(v.verdict = 'supported') THEN 'supported'
        ELSE 'inconclusive' END AS verdict,
    c.exploratory IS NOT NULL AS exploratory, count(*) AS tests, c.published,
    _note([min(v.untested), arg_min(v.judge_note, (v.is_corrected, v.test)), 'Exploratory: ' || c.exploratory]) AS note
FROM _verdicts v JOIN _claims c USING (claim)
GROUP BY v.claim, v.scope, c.text, c.exploratory, c.published ORDER BY min(v.test);
