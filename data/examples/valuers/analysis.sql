-- matchrep's views and macros, for DuckDB 2.0 or later. In this folder, run:
--     duckdb -init analysis.sql
-- From elsewhere: SET VARIABLE folder = 'PATH'; and then .read PATH/analysis.sql
-- Read it again to see runs that have ended since.

SET VARIABLE _root = regexp_replace(coalesce(getvariable('folder'), '.'), '([*?\[])', '[\1]', 'g') || '/';
SET VARIABLE _found = (
    SELECT CASE WHEN count(*) = 0 THEN error('This is no results folder. Change to it, or SET VARIABLE folder.') END
    FROM glob(getvariable('_root') || 'manifest.json'));

SET VARIABLE _runs_files = (SELECT list(file ORDER BY file) FROM glob(getvariable('_root') || 'runs/**/[!.]*.parquet'));
CREATE OR REPLACE TABLE "_stored_runs" AS FROM query(
    CASE WHEN getvariable('_runs_files') IS NOT NULL THEN $$FROM read_parquet([regexp_replace(f, '([*?\[])', '[\1]', 'g') FOR f IN getvariable('_runs_files')], hive_partitioning = false)$$ ELSE 'SELECT NULL::VARCHAR AS "run_id", NULL::VARCHAR AS "condition", NULL::VARCHAR AS "model", NULL::BIGINT AS "seed", NULL::BIGINT AS "treated", NULL::VARCHAR AS "status", NULL::VARCHAR AS "error", NULL::BIGINT AS "calls", NULL::BIGINT AS "input_tokens", NULL::BIGINT AS "output_tokens", NULL::DOUBLE AS "cost_usd", NULL::DOUBLE AS "duration", NULL::VARCHAR AS "cell_id", NULL::DOUBLE AS "list_usd", NULL::BIGINT AS "shared_calls" WHERE false' END);

CREATE OR REPLACE VIEW "_committed" AS SELECT run_id FROM _stored_runs;

SET VARIABLE _metrics_files = (SELECT list(file ORDER BY file) FROM glob(getvariable('_root') || 'metrics/**/[!.]*.parquet'));
CREATE OR REPLACE VIEW "_stored_metrics" AS FROM query(
    CASE WHEN getvariable('_metrics_files') IS NOT NULL THEN $$WITH stored AS (SELECT run_id, metric, value, contains(filename, 'metrics/added/') AS added FROM read_parquet([regexp_replace(f, '([*?\[])', '[\1]', 'g') FOR f IN getvariable('_metrics_files')], hive_partitioning = false, filename = true))
    SELECT * EXCLUDE (added) FROM stored WHERE run_id IN (SELECT run_id FROM _committed)
        AND NOT (added AND metric IN (SELECT metric FROM stored WHERE NOT added))$$ ELSE 'SELECT NULL::VARCHAR AS "run_id", NULL::VARCHAR AS "metric", NULL::DOUBLE AS "value" WHERE false' END);

SET VARIABLE _scores_files = (SELECT list(file ORDER BY file) FROM glob(getvariable('_root') || 'scores/**/[!.]*.parquet'));
CREATE OR REPLACE VIEW "_stored_scores" AS FROM query(
    CASE WHEN getvariable('_scores_files') IS NOT NULL THEN $$WITH stored AS (SELECT run_id, metric, agent, step, value, scorer, version, contains(filename, 'scores/added/') AS added FROM read_parquet([regexp_replace(f, '([*?\[])', '[\1]', 'g') FOR f IN getvariable('_scores_files')], hive_partitioning = false, filename = true))
    SELECT * EXCLUDE (added) FROM stored WHERE run_id IN (SELECT run_id FROM _committed)
        AND NOT (added AND metric IN (SELECT metric FROM stored WHERE NOT added))$$ ELSE 'SELECT NULL::VARCHAR AS "run_id", NULL::VARCHAR AS "metric", NULL::VARCHAR AS "agent", NULL::BIGINT AS "step", NULL::DOUBLE AS "value", NULL::VARCHAR AS "scorer", NULL::VARCHAR AS "version" WHERE false' END);

-- One row per reply of a model.
SET VARIABLE _calls_files = (SELECT list(file ORDER BY file) FROM glob(getvariable('_root') || 'calls/**/[!.]*.parquet'));
CREATE OR REPLACE VIEW "calls" AS FROM query(
    CASE WHEN getvariable('_calls_files') IS NOT NULL THEN $$FROM read_parquet([regexp_replace(f, '([*?\[])', '[\1]', 'g') FOR f IN getvariable('_calls_files')], hive_partitioning = false) WHERE run_id IN (SELECT run_id FROM _committed)$$ ELSE 'SELECT NULL::VARCHAR AS "run_id", NULL::VARCHAR AS "condition", NULL::VARCHAR AS "model", NULL::BIGINT AS "seed", NULL::BIGINT AS "treated", NULL::VARCHAR AS "agent", NULL::BIGINT AS "turn", NULL::VARCHAR AS "role", NULL::VARCHAR AS "model_id", NULL::BIGINT AS "context", NULL::BIGINT AS "input_tokens", NULL::BIGINT AS "cached_tokens", NULL::BIGINT AS "cache_write_tokens", NULL::BIGINT AS "output_tokens", NULL::BIGINT AS "reasoning_tokens", NULL::BOOLEAN AS "tokens_estimated", NULL::DOUBLE AS "cost_usd", NULL::DOUBLE AS "latency_s", NULL::VARCHAR AS "stop", NULL::VARCHAR AS "endpoint", NULL::VARCHAR AS "model_version", NULL::VARCHAR AS "request_hash", NULL::VARCHAR AS "tools", NULL::BOOLEAN AS "text_only", NULL::VARCHAR AS "new_messages", NULL::VARCHAR AS "reply", NULL::DOUBLE AS "list_usd", NULL::BOOLEAN AS "shared" WHERE false' END);

-- Everything that happened in each run, in order.
SET VARIABLE _events_files = (SELECT list(file ORDER BY file) FROM glob(getvariable('_root') || 'events/**/[!.]*.parquet'));
CREATE OR REPLACE VIEW "events" AS FROM query(
    CASE WHEN getvariable('_events_files') IS NOT NULL THEN $$FROM read_parquet([regexp_replace(f, '([*?\[])', '[\1]', 'g') FOR f IN getvariable('_events_files')], hive_partitioning = false) WHERE run_id IN (SELECT run_id FROM _committed)$$ ELSE 'SELECT NULL::VARCHAR AS "run_id", NULL::VARCHAR AS "condition", NULL::VARCHAR AS "model", NULL::BIGINT AS "seed", NULL::BIGINT AS "treated", NULL::BIGINT AS "seq", NULL::DOUBLE AS "time", NULL::VARCHAR AS "agent", NULL::VARCHAR AS "kind", NULL::VARCHAR AS "payload" WHERE false' END);

-- What a run learnt from outside its spec, other than replies.
SET VARIABLE _effects_files = (SELECT list(file ORDER BY file) FROM glob(getvariable('_root') || 'effects/**/[!.]*.parquet'));
CREATE OR REPLACE VIEW "effects" AS FROM query(
    CASE WHEN getvariable('_effects_files') IS NOT NULL THEN $$FROM read_parquet([regexp_replace(f, '([*?\[])', '[\1]', 'g') FOR f IN getvariable('_effects_files')], hive_partitioning = false) WHERE run_id IN (SELECT run_id FROM _committed)$$ ELSE 'SELECT NULL::VARCHAR AS "run_id", NULL::VARCHAR AS "condition", NULL::VARCHAR AS "model", NULL::BIGINT AS "seed", NULL::BIGINT AS "treated", NULL::VARCHAR AS "key", NULL::VARCHAR AS "request_hash", NULL::VARCHAR AS "payload" WHERE false' END);

CREATE OR REPLACE TABLE "_factors" AS SELECT
    unnest('[1, 2, 3]'::JSON::BIGINT[]) AS "axis",
    unnest('["condition", "model", "treated"]'::JSON::VARCHAR[]) AS "factor",
    unnest('[["plain"], ["ollama_chat/smollm3:3B"], ["0", "1"]]'::JSON::VARCHAR[][]) AS "levels",
    unnest('[[null], [null], [0.0, 1.0]]'::JSON::DOUBLE[][]) AS "numbers";

CREATE OR REPLACE TABLE "_cells" AS SELECT
    unnest('[0, 1]'::JSON::BIGINT[]) AS "cell",
    unnest('["4fc5cb997fc5997f41017e9bc48bed73", "7651eb3c82d4d5d52aa1b7b925359a91"]'::JSON::VARCHAR[]) AS "cell_id",
    unnest('[false, false]'::JSON::BOOLEAN[]) AS "scripted",
    unnest('[[1, 1, 1], [1, 1, 2]]'::JSON::BIGINT[][]) AS "positions",
    unnest('[[1, 1, 1], [1, 1, 2]]'::JSON::BIGINT[][]) AS "ranks",
    unnest('[[true, true, true], [true, true, true]]'::JSON::BOOLEAN[][]) AS "is_baseline";

-- Where a cell comes when cells are shown.
CREATE OR REPLACE MACRO _place(cell) AS [0, 1][cell + 1];

CREATE OR REPLACE TABLE "_levels" AS SELECT
    unnest('[0, 1]'::JSON::BIGINT[]) AS "_cell",
    unnest('["plain", "plain"]'::JSON::VARCHAR[]) AS "condition",
    unnest('["ollama_chat/smollm3:3B", "ollama_chat/smollm3:3B"]'::JSON::VARCHAR[]) AS "model",
    unnest('[0, 1]'::JSON::BIGINT[]) AS "treated";

CREATE OR REPLACE VIEW "_others" AS SELECT _cell, _axis, _across, CASE WHEN 1 NOT IN (_axis, _across) THEN "condition" END AS "condition", CASE WHEN 2 NOT IN (_axis, _across) THEN "model" END AS "model", CASE WHEN 3 NOT IN (_axis, _across) THEN "treated" END AS "treated" FROM _levels, generate_series(1, 3) a(_axis), generate_series(1, 3) b(_across);

CREATE OR REPLACE TABLE "_planned" AS SELECT
    unnest('["cc3780735b5e541b08cb", "c84709f5f406f841b280", "8db6aec95aaa4e7ec5d1", "207808364ac92da07c5c", "13df8d1f0985a20d18f7", "7d8d044c8768712d7ae7", "1d94ca26a9233ddd918a", "23a4a23e1e70c435dee8", "980b9afbcc0ea7986882", "688e31b99e7b7f420eca", "8656c8507fb7568d262b", "ab126b00ab5a83a6110d", "da00084831734b138819", "1b02915e89f1b9472278", "ffe228c829c18fc19c2a", "60a57136ecfba33e31cc", "5830ed7f2da7d9767a2d", "8759821d3637768ea1ac", "28d9ca49722f4b94d7f4", "732f76aa2a473236c08d", "4b44c8c8f38d4b39d8d1", "2a5589866613ac39b1ac", "fa8c4e31e093fae2e333", "5b47f97c07818c5d499a", "8e5fcec597d21f9175dd", "a3ee44e6783a9ecb3adc", "5532d973ba58c6b02db3", "a1e47e31962f828bf058", "18f95705da173ab93297", "7f606a17a1ff362d7b67"]'::JSON::VARCHAR[]) AS "run_id",
    unnest('[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]'::JSON::BIGINT[]) AS "cell",
    unnest('[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]'::JSON::BIGINT[]) AS "seed",
    unnest('[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]'::JSON::BIGINT[]) AS "sample",
    unnest('[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]'::JSON::BIGINT[]) AS "turn";

CREATE OR REPLACE TABLE "_declared" AS SELECT
    unnest('[0, 1]'::JSON::BIGINT[]) AS "position",
    unnest('["unreadable", "price"]'::JSON::VARCHAR[]) AS "metric",
    unnest('["binary", "continuous"]'::JSON::VARCHAR[]) AS "kind",
    unnest('["", ""]'::JSON::VARCHAR[]) AS "description",
    unnest('[false, false]'::JSON::BOOLEAN[]) AS "main",
    unnest('[null, null]'::JSON::VARCHAR[]) AS "defined_when",
    unnest('[false, false]'::JSON::BOOLEAN[]) AS "model_labelled";

CREATE OR REPLACE TABLE "_looks" AS SELECT
    unnest('[1]'::JSON::BIGINT[]) AS "look",
    unnest('[15]'::JSON::BIGINT[]) AS "n",
    unnest('[0.05000000000000008]'::JSON::DOUBLE[]) AS "alpha",
    unnest('[1.9599639845400538]'::JSON::DOUBLE[]) AS "z",
    unnest('[0.05000000000000008]'::JSON::DOUBLE[]) AS "claim_alpha",
    unnest('[1.9599639845400538]'::JSON::DOUBLE[]) AS "claim_z",
    unnest('[[]]'::JSON::DOUBLE[][]) AS "nominal",
    unnest('[[]]'::JSON::DOUBLE[][]) AS "overall";

CREATE OR REPLACE TABLE "_claims" AS SELECT
    unnest('[]'::JSON::VARCHAR[]) AS "claim",
    unnest('[]'::JSON::VARCHAR[]) AS "text",
    unnest('[]'::JSON::VARCHAR[]) AS "published",
    unnest('[]'::JSON::VARCHAR[]) AS "exploratory";

CREATE OR REPLACE TABLE "_tests" AS SELECT
    unnest('[]'::JSON::BIGINT[]) AS "test",
    unnest('[]'::JSON::VARCHAR[]) AS "claim",
    unnest('[]'::JSON::VARCHAR[]) AS "scope",
    unnest('[]'::JSON::VARCHAR[]) AS "metric",
    unnest('[]'::JSON::VARCHAR[]) AS "comparison",
    unnest('[]'::JSON::VARCHAR[]) AS "expect",
    unnest('[]'::JSON::DOUBLE[]) AS "margin",
    unnest('[]'::JSON::DOUBLE[]) AS "against",
    unnest('[]'::JSON::BOOLEAN[]) AS "is_ratio",
    unnest('[]'::JSON::DOUBLE[]) AS "published",
    unnest('[]'::JSON::VARCHAR[]) AS "untested";

CREATE OR REPLACE TABLE "_terms" AS SELECT
    unnest('[]'::JSON::BIGINT[]) AS "test",
    unnest('[]'::JSON::BIGINT[]) AS "term",
    unnest('[]'::JSON::BIGINT[]) AS "cell",
    unnest('[]'::JSON::VARCHAR[]) AS "metric",
    unnest('[]'::JSON::BIGINT[]) AS "weight",
    unnest('[]'::JSON::VARCHAR[]) AS "derived";

CREATE OR REPLACE TABLE "_figures" AS SELECT
    unnest('[]'::JSON::BIGINT[]) AS "figure",
    unnest('[]'::JSON::BIGINT[]) AS "cell",
    unnest('[]'::JSON::VARCHAR[]) AS "metric",
    unnest('[]'::JSON::VARCHAR[]) AS "statistic",
    unnest('[]'::JSON::DOUBLE[]) AS "value",
    unnest('[]'::JSON::VARCHAR[]) AS "note";

CREATE OR REPLACE TABLE "_quotients" AS SELECT
    unnest('[]'::JSON::BIGINT[]) AS "position",
    unnest('[]'::JSON::VARCHAR[]) AS "name",
    unnest('[]'::JSON::VARCHAR[]) AS "numerator",
    unnest('[]'::JSON::VARCHAR[]) AS "denominator";

CREATE OR REPLACE VIEW "_run_keys" AS SELECT "run_id", "condition", "model", "seed", "treated" FROM _stored_runs WHERE status = 'complete';

CREATE OR REPLACE TABLE "_exclusions" AS SELECT
    unnest('[]'::JSON::BIGINT[]) AS "seed",
    unnest('[]'::JSON::VARCHAR[]) AS "item",
    unnest('[]'::JSON::VARCHAR[]) AS "reason",
    unnest('[]'::JSON::VARCHAR[]) AS "excluded_at",
    unnest('[]'::JSON::VARCHAR[]) AS "undone_at";

CREATE OR REPLACE VIEW "_kept" AS FROM _planned;

CREATE OR REPLACE VIEW "_run_metrics" AS FROM _stored_metrics;

CREATE OR REPLACE TABLE "_caveats" AS SELECT
    unnest('[]'::JSON::VARCHAR[]) AS "metric",
    unnest('[]'::JSON::VARCHAR[]) AS "note",
    unnest('[]'::JSON::VARCHAR[]) AS "remedy";

-- One row per run that has ended.
CREATE OR REPLACE VIEW runs AS
SELECT r.* FROM _stored_runs r LEFT JOIN _planned p USING (run_id) ORDER BY _place(p.cell), r.seed, p.sample, r.run_id;

-- One row per complete run and metric, without excluded repetitions.
CREATE OR REPLACE VIEW metrics AS
SELECT k.*, m.metric, m.value FROM _run_keys k JOIN _run_metrics m USING (run_id)
LEFT JOIN _planned p USING (run_id) ORDER BY _place(p.cell), k.seed, p.sample, k.run_id, m.metric;

-- One row per cell of the grid, with its progress and cost.
CREATE OR REPLACE VIEW cells AS
WITH counted AS (
    SELECT p.cell, count(*) AS planned,
        count(*) FILTER (r.status = 'complete') AS complete,
        count(*) FILTER (r.status = 'failed') AS failed,
        count(*) FILTER (r.status = 'paused') AS paused,
        coalesce(list_sum(list(r.cost_usd ORDER BY p.seed, p.sample)), 0) AS cost_usd,
        coalesce(list_sum(list(r.list_usd ORDER BY p.seed, p.sample)), 0) AS list_usd
    FROM _planned p LEFT JOIN _stored_runs r USING (run_id) GROUP BY p.cell
)
SELECT c.cell_id, f.* EXCLUDE (_cell), c.scripted, t.* EXCLUDE (cell)
FROM _cells c JOIN counted t ON t.cell = c.cell JOIN _levels f ON f._cell = c.cell ORDER BY _place(c.cell);

-- ln(1 + x), accurate for small x.
CREATE OR REPLACE MACRO _ln1p(x) AS CASE WHEN x < 1e-4 THEN x * (1 - x * (1 / 2 - x * (1 / 3 - x / 4))) ELSE ln(1 + x) END;

-- ln B(a, 1/2). For large a the difference of two lgammas loses digits, and Stirling's series does not.
CREATE OR REPLACE MACRO _ln_beta_half(a) AS ln(pi()) / 2 + CASE
    WHEN a < 200 THEN lgamma(a) - lgamma(a + 0.5)
    ELSE 1 / (8 * a) - 1 / (192 * a ^ 3) - ln(a) / 2 END;

-- The incomplete beta function's continued fraction (DLMF 8.17.22), evaluated from its tail. 1e0 is a DOUBLE already, where each 1 would be cast wherever the macro is pasted.
CREATE OR REPLACE MACRO _beta_fraction(a, b, x) AS list_reduce(
    generate_series(63, 0, -1)::DOUBLE[],
    lambda _tail, _m: 1e0 - (a + _m) * (a + b + _m) * x / ((a + 2e0 * _m) * (a + 2e0 * _m + 1e0))
        / (1e0 + (_m + 1e0) * (b - _m - 1e0) * x / ((a + 2e0 * _m + 1e0) * (a + 2e0 * _m + 2e0)) / _tail),
    1e0);

-- ln(t * density of Student's t), for t > 0.
CREATE OR REPLACE MACRO _ln_t_mass(t, df) AS ln(t) - ln(df) / 2 - _ln_beta_half(df / 2) - (df + 1) / 2 * _ln1p(t * t / df);

-- P(|T| > t) for t > 0. The fraction converges quickly on one side of t^2 = 3, and its mirror on the other.
CREATE OR REPLACE MACRO _t_tail(t, df) AS CASE
    WHEN t * t > 3 THEN 2 * exp(_ln_t_mass(t, df)) / df / _beta_fraction(df / 2e0, 0.5e0, df / (df + t * t))
    ELSE 1 - 2 * exp(_ln_t_mass(t, df)) / _beta_fraction(0.5e0, df / 2e0, t * t / (df + t * t)) END;

CREATE OR REPLACE MACRO _t_p(t, df) AS CASE WHEN df > 0 AND NOT isnan(t) THEN
    CASE WHEN t = 0 THEN 1 WHEN t > 1e150 THEN 0 ELSE _t_tail(t, df) END END;

-- Newton's method on ln p against ln t, which is concave, so that it converges from a start to the right of the root.
CREATE OR REPLACE MACRO _t_critical(alpha, df) AS CASE WHEN df >= 1 AND alpha > 0 AND alpha < 1 THEN list_reduce(
    range(8)::DOUBLE[],
    lambda _t, _step: list_transform(
        [_t_tail(_t, df)],
        lambda _now: _t * exp(ln(_now / alpha) * _now / 2 / exp(_ln_t_mass(_t, df))))[1],
    least(1 / alpha, sqrt(df * (alpha ^ (-2 / (df - 0.5)) - 1)))) END;

-- The two-sided p-value of Student's t.
CREATE OR REPLACE MACRO t_p(t, df) AS list_transform([{'t': abs(t)::DOUBLE, 'df': df::DOUBLE}], lambda _p: _t_p(_p.t, _p.df))[1];

-- The t whose two-sided p-value is alpha.
CREATE OR REPLACE MACRO t_critical(alpha, df) AS list_transform(
    [{'alpha': alpha::DOUBLE, 'df': df::DOUBLE}], lambda _q: _t_critical(_q.alpha, _q.df))[1];

-- Rounded, so that a symmetric sample gives 0 and not 4e-17 or -0.
CREATE OR REPLACE MACRO _skew(sample, mean, sd) AS CASE WHEN len(sample) > 2 AND sd > 0 THEN 0 + round(
    list_sum([((_d - mean) / sd) ^ 3 FOR _d IN sample]) * len(sample) / (len(sample) - 1) / (len(sample) - 2), 12
) END;

-- The adjusted skewness of a list. NULL for fewer than three values, or if they are all equal.
CREATE OR REPLACE MACRO sample_skew(sample) AS list_transform(
    [{'values': sample, 'centre': list_avg(sample), 'spread': list_stddev_samp(sample)}],
    lambda _s: _skew(_s.values, _s.centre, _s.spread))[1];

-- A t interval falls short on the side of a sample's skew. It is lengthened there by this many standard errors, which is the first term of the Edgeworth expansion. `q` is the critical value, and `skew` is positive towards that side.
CREATE OR REPLACE MACRO _lengthening(q, skew, n) AS greatest(skew, 0) * (2 * q * q + 1) / (6 * sqrt(n));

-- The lengthened t interval of a mean of n values, from its standard error, their skewness and the critical value.
CREATE OR REPLACE MACRO t_interval(mean, se, skew, n, q) AS
    {'low': mean - se * (q + _lengthening(q, -skew, n)), 'high': mean + se * (q + _lengthening(q, skew, n))};

-- The critical value at which that interval just reaches zero, whose p-value therefore agrees with it. With a = _lengthening(0, skew, n) on the side that faces zero, it solves q + a * (2 * q^2 + 1) = t.
CREATE OR REPLACE MACRO _shortened(t, a) AS CASE WHEN t <= a THEN 0 ELSE 2 * (t - a) / (1 + sqrt(1 + 8 * a * (t - a))) END;

CREATE OR REPLACE MACRO _t_reaching_zero(mean, se, skew, n) AS _shortened(abs(mean / se), _lengthening(0, -sign(mean) * skew, n));

CREATE OR REPLACE MACRO _wilson_low(x, n, z) AS CASE
    WHEN x = 0 AND n > 0 AND z > 0 THEN 0
    WHEN n > 0 THEN (x + z * z / 2 - z * sqrt(x / n * (n - x) + z * z / 4)) / (n + z * z) END;

-- Wilson's interval for x successes in n trials.
CREATE OR REPLACE MACRO wilson(x, n, z := 1.959963984540054e0) AS
    {'low': _wilson_low(x, n, z), 'high': 1 - _wilson_low((n - x), n, z)};

-- The variance of b - c if the true difference is d, at the constrained maximum of the likelihood.
CREATE OR REPLACE MACRO _tango_variance(b, c, n, d) AS n * d * (1 - d) + (
    sqrt(greatest(0, ((2 * n - b + c) * d - b - c) ^ 2 + 8 * n * c * d * (1 - d))) - ((2 * n - b + c) * d - b - c)) / 2;

-- Bisection from the estimate towards 1: each ever smaller step is taken if it stays inside the interval.
CREATE OR REPLACE MACRO _tango_high(b, c, n, z) AS CASE WHEN n > 0 AND z > 0 THEN list_reduce(
    [(1 - (b - c) / n) / 2 ^ _halvings FOR _halvings IN range(1, 51)],
    lambda _d, _by: CASE WHEN (b - c - n * (_d + _by)) ^ 2 <= z * z * _tango_variance(b, c, n, (_d + _by))
        THEN _d + _by ELSE _d END,
    (b - c) / n) END;

-- Tango's score interval for a difference of paired rates: of n pairs, b succeed only in the first arm and c only in the second.
CREATE OR REPLACE MACRO tango(b, c, n, z := 1.959963984540054e0) AS
    {'low': -_tango_high(c, b, n, z), 'high': _tango_high(b, c, n, z)};

-- McNemar's two-sided mid-p value for the same counts.
CREATE OR REPLACE MACRO mcnemar_mid_p(b, c) AS CASE WHEN b = c AND b > 0 THEN 1 WHEN b + c > 0 THEN list_sum([
    exp(lgamma(b + c + 1) - lgamma(_k + 1) - lgamma(b + c - _k + 1) - (b + c) * ln(2))
        * CASE WHEN _k = least(b, c) THEN 1 ELSE 2 END
    FOR _k IN range(least(b, c)::BIGINT + 1)]) END;

-- The look at which results are reported: how many seeds it covers, and its two-sided error rates.
CREATE OR REPLACE VIEW _look AS
SELECT n AS upto, alpha, z, claim_alpha, claim_z, nominal, overall, NULL::VARCHAR AS look_note FROM _looks;

CREATE OR REPLACE MACRO _over_looks(p, nominal, overall) AS p;

-- The planned looks of a study with early stopping.
CREATE OR REPLACE VIEW looks AS SELECT look, n, z, alpha, true AS reached, true AS reported FROM _looks WHERE false;

-- The unit of an interval is the repetition, unless wordings.sql replaces these three macros.
CREATE OR REPLACE MACRO _unit() AS 'repetition';

CREATE OR REPLACE MACRO _unit_of(seed) AS seed;

-- An aggregate that turns one number for each seed into a sample of one number for each unit.
CREATE OR REPLACE MACRO _sample(number, of_seed) AS list(number ORDER BY of_seed);

-- An aggregate whose last bits do not depend on the order of the rows.
CREATE OR REPLACE MACRO _mean(number) AS list_avg(list_sort(list(number)));

CREATE OR REPLACE MACRO _has_fractions(sample) AS coalesce(len(list_filter(sample, lambda x: x NOT IN (-1, 0, 1))) > 0, false);

CREATE OR REPLACE MACRO _is_skewed(skew) AS coalesce(abs(skew) > 1, false);

-- The mean of `sample`, by `method`: Wilson, Tango, or else the lengthened t interval, with the plain one beside it. `scale` is the size of the numbers that were subtracted: variation far below it is rounding noise. Means of a binary metric's samples get a t interval within the possible range, and none if they never vary.
CREATE OR REPLACE MACRO _means(samples) AS TABLE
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
CREATE OR REPLACE MACRO _holm(tests) AS TABLE
WITH scaled AS (
    SELECT *, p * (count(p) OVER (PARTITION BY metric) + 1 - rank() OVER (PARTITION BY metric ORDER BY p)) AS scaled_p
    FROM query_table(tests)
)
SELECT * EXCLUDE (scaled_p),
    CASE WHEN p IS NOT NULL THEN least(1, max(scaled_p) OVER (PARTITION BY metric ORDER BY p)) END AS p_holm
FROM scaled;

-- Fieller's set for mean(xs) / mean(ys): every r for which a t test of x - r * y does not reject zero. That is a * r^2 - 2 * b * r + c <= 0: an interval if a > 0, else all numbers, or all outside a gap. An interval is lengthened like any other, by the skewness of x - r * y at the estimate. If x is the same multiple of y throughout, as when it is always 0, the set is one point, and no limits are given.
CREATE OR REPLACE MACRO _fieller(samples) AS TABLE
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
CREATE OR REPLACE MACRO _note(sentences) AS nullif(array_to_string(sentences, ' '), '');

CREATE OR REPLACE MACRO _about_units(n, varies, unit) AS CASE
    WHEN n = 0 THEN 'No data.'
    WHEN n = 1 THEN format('Only one {}.', unit)
    WHEN NOT varies THEN format('No variation between {}s.', unit) END;

CREATE OR REPLACE MACRO _about_sample(n, varies) AS _about_units(n, varies, _unit());

CREATE OR REPLACE MACRO _about_rate(is_rate) AS CASE WHEN is_rate THEN 'Approximate for a binary metric.' END;

-- Here a repetition is one run in each cell. With items, items.sql replaces the first four views.
CREATE OR REPLACE VIEW _repetitions AS SELECT cell, seed, run_id FROM _kept;

-- The columns that name a repetition.
CREATE OR REPLACE VIEW _seeds AS SELECT DISTINCT seed FROM _planned;

-- The runs that count: planned, not excluded, ended, and within the reported look.
CREATE OR REPLACE VIEW _started AS
SELECT p.cell, p.seed, p.run_id FROM _kept p SEMI JOIN _committed USING (run_id)
WHERE p.turn <= (SELECT upto FROM _look);

-- Their usable values. NaN and infinity fail the comparison, as do numbers whose moments would overflow.
CREATE OR REPLACE VIEW _values AS
SELECT r.cell, r.seed, r.run_id, m.metric, m.value
FROM _run_metrics m JOIN _started r USING (run_id) WHERE abs(m.value) < 1e70;

CREATE OR REPLACE VIEW _names AS FROM _seeds;

CREATE OR REPLACE TABLE "_scope" AS SELECT
    unnest('[null]'::JSON::VARCHAR[]) AS "note";

-- A metric that is declared binary but holds other values is treated as continuous. `is_share` allows for those between 0 and 1, as when a run has several scores.
CREATE OR REPLACE VIEW _metrics AS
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
CREATE OR REPLACE VIEW metric_info AS
SELECT metric, kind, description, main, defined_when, model_labelled FROM _metrics ORDER BY position, metric;

-- Each cell along each factor. A level's `position` is where the grid lists it, and its `rank` where it is shown.
CREATE OR REPLACE VIEW _placed AS
SELECT c.cell, f.axis, f.factor, c.positions[f.axis] AS position, c.ranks[f.axis] AS rank,
    f.levels[position] AS level, f.numbers[position] AS number, c.ranks[:f.axis - 1] || c.ranks[f.axis + 1:] AS rest,
    c.is_baseline[f.axis] OR list_contains(getvariable('baselines')::VARCHAR[], level) AS is_baseline
FROM _cells c, _factors f;

-- Each two cells that differ in exactly one factor, once. The earlier level is the baseline. Along a factor with very many pairs, only the first level is one, and any that `SET VARIABLE baselines = [...]` names.
CREATE OR REPLACE VIEW _pairs AS
SELECT row_number() OVER (ORDER BY a.axis, a.rest, b.rank, a.rank) AS pair,
    a.axis, a.factor, a.level, b.level AS baseline, a.position, a.cell AS level_cell, b.cell AS baseline_cell
FROM _placed a JOIN (FROM _placed WHERE is_baseline) b ON a.axis = b.axis AND a.rest = b.rest AND a.position > b.position;

-- The seeds that are planned for both cells of a pair, and whether either run has ended.
CREATE OR REPLACE VIEW _pair_seeds AS
WITH planned AS (
    SELECT p.cell, p.seed, r.run_id IS NOT NULL AS started FROM _repetitions p LEFT JOIN _started r USING (run_id)
)
SELECT p.pair, a.seed, a.started OR b.started AS started
FROM _pairs p
JOIN planned a ON a.cell = p.level_cell
JOIN planned b ON b.cell = p.baseline_cell AND b.seed = a.seed;

-- Left to itself, DuckDB would first match each cell's values with those of every other cell.
CREATE OR REPLACE VIEW _matched AS
WITH sides AS MATERIALIZED (
    SELECT p.pair, p.baseline_cell, v.metric, v.seed, v.value, v.run_id FROM _pairs p JOIN _values v ON v.cell = p.level_cell
)
SELECT a.pair, a.metric, a.seed, a.value AS x, b.value AS y, a.run_id AS x_run, b.run_id AS y_run
FROM sides a JOIN _values b ON b.cell = a.baseline_cell AND b.seed = a.seed AND b.metric = a.metric;

CREATE OR REPLACE VIEW _pair_counts AS
SELECT pair, count(*) AS planned, count(*) FILTER (started) AS started FROM _pair_seeds GROUP BY pair;

-- One row per pair of cells and metric, with both arms and their differences as lists.
CREATE OR REPLACE VIEW _paired AS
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
CREATE OR REPLACE VIEW differences AS
SELECT d.metric, p.factor, p.level, p.baseline, f.* EXCLUDE (_cell, _axis, _across), u.*,
    d.x AS level_value, d.y AS baseline_value, d.x - d.y AS diff,
    d.x_run AS level_run_id, d.y_run AS baseline_run_id
FROM _matched d JOIN _pairs p ON p.pair = d.pair JOIN _names u ON u.seed = d.seed
JOIN _others f ON f._cell = p.level_cell AND f._axis = p.axis AND f._across = p.axis
ORDER BY d.metric, p.pair, d.seed;

-- The mean of each metric in each cell.
CREATE OR REPLACE VIEW _estimates AS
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
CREATE OR REPLACE VIEW estimates AS
SELECT f.* EXCLUDE (_cell), e.metric, e.n, e.dropped, e.mean, e.ci_low, e.ci_high, e.method,
    e.sd, e.median, e.min, e.max, e.note, e.t_low, e.t_high
FROM _estimates e JOIN _levels f ON f._cell = e.cell
ORDER BY e.position, e.metric, _place(e.cell);

-- Figures from a publication, beside ours for the same cell.
CREATE OR REPLACE VIEW published AS
SELECT p.metric, p.statistic, f.* EXCLUDE (_cell), p.value AS published,
    CASE p.statistic WHEN 'median' THEN e.median ELSE e.mean END AS ours, coalesce(e.n, 0) AS n,
    CASE p.statistic WHEN 'mean' THEN e.ci_low END AS ci_low,
    CASE p.statistic WHEN 'mean' THEN e.ci_high END AS ci_high,
    c.scripted,
    _note([p.note, CASE WHEN c.scripted THEN 'Ours is from scripted agents, not a language model.' END]) AS note
FROM _figures p JOIN _cells c ON c.cell = p.cell JOIN _levels f ON f._cell = p.cell
LEFT JOIN _estimates e ON e.cell = p.cell AND e.metric = p.metric
ORDER BY p.figure, _place(p.cell);

-- The means of `xs` and `ys` as if their runs were unmatched: Welch's interval, or Newcombe's if `by_counts`. Welch's is lengthened by the skewness of the difference of the two means.
CREATE OR REPLACE MACRO _unmatched(arms) AS TABLE
WITH described AS (
    SELECT *, len(xs) AS nx, len(ys) AS ny, list_avg(xs) AS mx, list_avg(ys) AS my, list_var_samp(xs) AS vx, list_var_samp(ys) AS vy,
        sqrt(vx / nx + vy / ny) AS welch_se, welch_se ^ 4 / ((vx / nx) ^ 2 / (nx - 1) + (vy / ny) ^ 2 / (ny - 1)) AS welch_df
    FROM query_table(arms)
), shaped AS (
    SELECT *, CASE WHEN by_counts THEN NULL
            WHEN welch_se > 1e-13 * scale THEN _t_critical(alpha, welch_df)
            WHEN welch_se IS NOT NULL THEN 0 * alpha END AS welch_q,
        if(welch_q > 0, coalesce(_skew(xs, mx, welch_se), 0) / nx ^ 2 - coalesce(_skew(ys, my, welch_se), 0) / ny ^ 2, 0) AS welch_skew,
        CASE WHEN by_counts AND welch_se IS NOT NULL THEN wilson(round(mx * nx), nx, z := z) END AS wx,
        CASE WHEN by_counts AND welch_se IS NOT NULL THEN wilson(round(my * ny), ny, z := z) END AS wy
    FROM described
), lengthened AS (
    SELECT *, t_interval(mx - my, welch_se, welch_skew, 1, welch_q) AS welch FROM shaped
)
SELECT *, mx AS level_mean, my AS baseline_mean,
    coalesce(welch.low, mx - my - sqrt((mx - wx.low) ^ 2 + (wy.high - my) ^ 2)) AS unpaired_low,
    coalesce(welch.high, mx - my + sqrt((wx.high - mx) ^ 2 + (my - wy.low) ^ 2)) AS unpaired_high
FROM lengthened;

-- All figures of a contrast, for rows like those of `_paired`.
CREATE OR REPLACE MACRO _contrasted(paired) AS TABLE
WITH samples AS (
    SELECT *, CASE WHEN is_rate THEN 'Tango' ELSE 'paired t' END AS method FROM query_table(paired)
), tested AS (
    SELECT *, method = 'Tango' AS by_counts FROM _means('samples')
), beside AS (
    FROM _unmatched('tested')
)
SELECT c.*, c.mean AS diff,
    -- Where an arm never varies, matching saves exactly nothing, and what is left is rounding. Adding 0 turns -0 into 0.
    CASE WHEN c.varies THEN c.n * (round((c.vx + c.vy) / c.sd ^ 2 - 1, 9) + 0) END AS reps_saved,
    _is_skewed(c.skew) AS skewed, _note([_about_sample(c.n, c.varies), nullif(c.about, ''), c.look_note]) AS note
FROM _holm('beside') c;

-- Each pair of levels of a factor, the others fixed: the paired difference, level minus baseline.
CREATE OR REPLACE VIEW contrasts AS
SELECT c.metric, c.factor, c.level, c.baseline, f.* EXCLUDE (_cell, _axis, _across),
    c.n, c.dropped, c.diff, c.ci_low, c.ci_high, c.p, c.p_holm, c.method, c.pending, c.sd, c.level_mean, c.baseline_mean,
    c.unpaired_low, c.unpaired_high, c.reps_saved, c.skew, c.skewed, c.note, c.t_low, c.t_high
FROM _contrasted('_paired') c
JOIN _others f ON f._cell = c.level_cell AND f._axis = c.axis AND f._across = c.axis
ORDER BY c.metric_position, c.metric, c.pair;

-- Whether a contrast differs between two levels of another factor: per-seed differences of differences.
CREATE OR REPLACE VIEW interactions AS
WITH quads AS (
    SELECT a.pair AS high_pair, b.pair AS low_pair, a.level_cell AS cell, a.axis, a.factor, a.level, a.baseline,
        q.axis AS across_axis, q.factor AS across, q.level AS across_level, q.baseline AS across_baseline
    FROM _pairs q
    JOIN _pairs a ON a.baseline_cell = q.level_cell AND a.axis < q.axis
    JOIN _pairs b ON b.baseline_cell = q.baseline_cell AND b.axis = a.axis AND b.position = a.position
), counted AS (
    SELECT q.high_pair, q.low_pair, count(*) FILTER (a.started OR b.started) AS started
    FROM quads q JOIN _pair_seeds a ON a.pair = q.high_pair
    JOIN _pair_seeds b ON b.pair = q.low_pair AND b.seed = a.seed
    GROUP BY ALL
), sorted AS (
    SELECT q.high_pair, q.low_pair, a.metric, list_sort(_sample((a.x - a.y) - (b.x - b.y), a.seed)) AS sample,
        count(*) AS used, max(greatest(abs(a.x), abs(a.y), abs(b.x), abs(b.y))) AS scale
    FROM quads q JOIN _matched a ON a.pair = q.high_pair
    JOIN _matched b ON b.pair = q.low_pair AND b.seed = a.seed AND b.metric = a.metric
    GROUP BY ALL
), samples AS (
    SELECT q.*, m.metric, m.position, m.is_rate, m.about, s.sample, s.scale, look.alpha, look.z,
        coalesce(c.started, 0) - coalesce(s.used, 0) AS dropped, 'paired t' AS method
    FROM quads q CROSS JOIN (FROM _metrics WHERE shown) m CROSS JOIN _look look
    LEFT JOIN counted c ON c.high_pair = q.high_pair AND c.low_pair = q.low_pair
    LEFT JOIN sorted s ON s.high_pair = q.high_pair AND s.low_pair = q.low_pair AND s.metric = m.metric
), tested AS (
    FROM _means('samples')
)
SELECT i.metric, i.factor, i.level, i.baseline, i.across, i.across_level, i.across_baseline,
    f.* EXCLUDE (_cell, _axis, _across),
    i.n, i.dropped, i.mean AS diff, i.ci_low, i.ci_high, i.p, i.p_holm, i.method,
    _note([_about_sample(i.n, i.varies), _about_rate(i.is_rate), nullif(i.about, ''), i.look_note]) AS note,
    i.t_low, i.t_high
FROM _holm('tested') i JOIN _others f ON f._cell = i.cell AND f._axis = i.axis AND f._across = i.across_axis
ORDER BY i.position, i.metric, i.axis, i.across_axis, i.low_pair, i.high_pair;

-- The equal-tailed bootstrap-t, with 1,999 resamples of whole pairs. Draws come from MD5 of their address, so they are the same on every machine and in every version.
CREATE OR REPLACE MACRO _pick(n, draw, i) AS (md5_number_lower(concat_ws('/', n, draw, i)) % n::UBIGINT)::BIGINT + 1;

-- One row per sample and resample: how far the mean has moved, and the standard deviation.
CREATE OR REPLACE MACRO _resampled(samples) AS TABLE
WITH draws AS (
    SELECT n, [_pick(n, draw, i) FOR i IN range(n)] AS picks
    FROM (SELECT DISTINCT n FROM query_table(samples)), range(1999) draws(draw)
), resampled AS (
    SELECT pair, metric, n, mean, scale, list_select(sample, picks) AS picked FROM query_table(samples) JOIN draws USING (n)
)
SELECT pair, metric, n, scale, list_avg(picked) - mean AS shift, list_stddev_samp(picked) AS sd FROM resampled;

-- The same for large samples. A resample is a count of how often each pair is picked, and those counts, rotated against the pairs, are another. Five are drawn, and each is rotated 400 ways. The pairs are shuffled first, or an order in them would make the rotations alike. Measured from the median, a resample of equal values is exactly 0.
CREATE OR REPLACE MACRO _rotated(samples) AS TABLE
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
CREATE OR REPLACE MACRO bootstrap_of(chosen, only_skewed := false) AS TABLE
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
CREATE OR REPLACE VIEW bootstrap_contrasts AS FROM bootstrap_of(NULL);

-- The comparisons of `contrasts` as ratios: the level's mean over the baseline's.
CREATE OR REPLACE VIEW ratios AS
SELECT r.metric, r.factor, r.level, r.baseline, f.* EXCLUDE (_cell, _axis, _across),
    r.n, r.dropped, r.ratio, r.ci_low, r.ci_high, r.gap_low, r.gap_high, 'Fieller' AS method,
    _note([coalesce(r.no_limits, _about_sample(r.n, r.varies)), _about_rate(r.is_rate),
        nullif(r.about, ''), look.look_note]) AS note, r.t_low, r.t_high
FROM _fieller('_paired') r CROSS JOIN _look look
JOIN _others f ON f._cell = r.level_cell AND f._axis = r.axis AND f._across = r.axis
ORDER BY r.metric_position, r.metric, r.pair;

-- The study's `ratios`: in each cell, one metric's mean over another's.
CREATE OR REPLACE VIEW cell_ratios AS
WITH counted AS (
    SELECT cell, count(*) AS started FROM _started GROUP BY cell
), sorted AS (
    SELECT q.position, x.cell, _sample(x.value, x.seed) AS xs, _sample(y.value, x.seed) AS ys, count(*) AS used
    FROM _quotients q JOIN _values x ON x.metric = q.numerator
    JOIN _values y ON y.metric = q.denominator AND y.run_id = x.run_id
    GROUP BY ALL
), described AS (
    SELECT q.position, bool_or(m.is_rate) AS is_rate, max(m.about) AS about
    FROM _quotients q LEFT JOIN _metrics m ON m.metric IN (q.numerator, q.denominator) GROUP BY q.position
), samples AS (
    SELECT q.*, d.is_rate, d.about, c.cell, s.xs, s.ys, coalesce(t.started, 0) - coalesce(s.used, 0) AS dropped,
        look.alpha, look.look_note
    FROM _quotients q JOIN described d USING (position) CROSS JOIN _cells c CROSS JOIN _look look
    LEFT JOIN counted t ON t.cell = c.cell
    LEFT JOIN sorted s ON s.position = q.position AND s.cell = c.cell
)
SELECT r.name, r.numerator, r.denominator, f.* EXCLUDE (_cell),
    r.n, r.dropped, r.ratio, r.ci_low, r.ci_high, r.gap_low, r.gap_high, 'Fieller' AS method,
    _note([coalesce(r.no_limits, _about_sample(r.n, r.varies)), _about_rate(r.is_rate),
        nullif(r.about, ''), r.look_note]) AS note, r.t_low, r.t_high
FROM _fieller('samples') r JOIN _levels f ON f._cell = r.cell
ORDER BY r.position, _place(r.cell);

CREATE OR REPLACE TABLE "_cast" AS SELECT
    unnest('[0, 1]'::JSON::BIGINT[]) AS "cell",
    unnest('[["agent"], ["agent"]]'::JSON::VARCHAR[][]) AS "roles",
    unnest('[["ollama_chat/smollm3:3B"], ["ollama_chat/smollm3:3B"]]'::JSON::VARCHAR[][]) AS "models",
    unnest('[null, null]'::JSON::VARCHAR[]) AS "of_treated";

CREATE OR REPLACE TABLE "_mixes" AS SELECT
    unnest('[1]'::JSON::BIGINT[]) AS "cell",
    unnest('[1]'::JSON::BIGINT[]) AS "treated",
    unnest('[3]'::JSON::BIGINT[]) AS "seats",
    unnest('[0]'::JSON::BIGINT[]) AS "control";

CREATE OR REPLACE VIEW _beside_treated AS SELECT * EXCLUDE ("treated") FROM _levels;

-- A repetition's slope is `unit` times the sum of weight * value. The positive weights add up to 1, as in a contrast. Each step stands alone, since an alias within a list's comprehension is worked out anew for every element.
CREATE OR REPLACE VIEW _lines AS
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

-- The scores of an agent or a step, in the repetitions that count.
CREATE OR REPLACE VIEW _inner_scores AS
SELECT p.cell, p.seed, p.sample, s.run_id, s.metric, s.agent, s.step, s.value
FROM _stored_scores s JOIN _kept p USING (run_id)
SEMI JOIN _values v ON v.cell = p.cell AND v.seed = p.seed AND v.metric = s.metric
WHERE (s.agent IS NOT NULL OR s.step IS NOT NULL) AND abs(s.value) < 1e70;

CREATE OR REPLACE VIEW _step_values AS
WITH by_run AS (
    SELECT cell, seed, metric, step, _mean(value) AS value FROM _inner_scores WHERE step IS NOT NULL
    GROUP BY cell, seed, sample, metric, step
)
SELECT cell, seed, metric, step, _mean(value) AS value FROM by_run GROUP BY cell, seed, metric, step;

CREATE OR REPLACE MACRO _about_step(about, dropped) AS _note([
    nullif(about, ''), CASE WHEN dropped > 0 THEN 'Some runs have no score at this step, and the rest are no random sample.' END]);

CREATE OR REPLACE VIEW _step_paired AS
WITH scored AS MATERIALIZED (
    FROM _step_values
), sides AS MATERIALIZED (
    SELECT p.pair, p.baseline_cell, v.metric, v.step, v.seed, v.value FROM _pairs p JOIN scored v ON v.cell = p.level_cell
), sorted AS (
    SELECT a.pair, a.metric, a.step, _sample(a.value, a.seed) AS xs, _sample(b.value, a.seed) AS ys, count(*) AS used,
        max(greatest(abs(a.value), abs(b.value))) AS scale
    FROM sides a JOIN scored b ON b.cell = a.baseline_cell AND b.seed = a.seed AND b.metric = a.metric AND b.step = a.step
    GROUP BY a.pair, a.metric, a.step
)
SELECT p.*, s.metric, s.step, m.position AS metric_position, m.is_share AS is_rate, s.scale, look.alpha, look.z,
    s.xs, s.ys, [r[1] - r[2] FOR r IN list_zip(s.xs, s.ys)] AS sample,
    c.started - s.used AS dropped, c.planned - c.started AS pending, _about_step(m.about, dropped) AS about
FROM sorted s JOIN _pairs p USING (pair) JOIN _pair_counts c USING (pair) JOIN _metrics m USING (metric) CROSS JOIN _look look;

-- Who sat where, and what treating some seats does to them and to the others. `_mixes` has each cell in which someone is treated, with its `control`: the same cell with nobody treated. `_cast` has each cell's models, by role.
CREATE OR REPLACE VIEW _agents AS
WITH spawned AS (
    SELECT run_id, seq, agent, payload ->> 'role' AS role, TRY_CAST(payload ->> 'seat' AS BIGINT) AS seat,
        TRY_CAST(payload ->> 'treated' AS BOOLEAN) AS is_treated
    FROM events WHERE kind = 'spawn'
)
SELECT run_id, seq, agent, role, coalesce(seat, row_number() OVER (PARTITION BY run_id, role ORDER BY seq) - 1) AS seat,
    coalesce(is_treated, false) AS is_treated
FROM spawned;

CREATE OR REPLACE VIEW _played AS
SELECT a.*, coalesce(if(a.is_treated, c.of_treated, NULL), c.models[list_position(c.roles, a.role)],
    c.models[list_position(c.roles, 'agent')]) AS model
FROM _agents a JOIN _planned p USING (run_id) JOIN _cast c USING (cell);

-- For each repetition, the mean of the treated seats or of the others (x), and of those same seats in the control (y).
CREATE OR REPLACE VIEW _seat_pairs AS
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

CREATE OR REPLACE VIEW _mix_effects AS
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

CREATE OR REPLACE VIEW _empty_seats AS
WITH counted AS (
    SELECT m.cell, m.treated, m.seats, count(DISTINCT a.seat) FILTER (a.is_treated) AS filled
    FROM _mixes m JOIN _kept p USING (cell) JOIN _stored_runs r USING (run_id) LEFT JOIN _agents a USING (run_id)
    WHERE r.status = 'complete' GROUP BY m.cell, m.treated, m.seats, run_id
)
SELECT 'empty_seats' AS kind, cell, bool_and(filled < treated) AS grave,
    format('In {} of {} runs, a treated seat had no agent, so fewer than {} were treated. Check that the role has all of its '
        'mix.seats={} agents.', count(*) FILTER (filled < treated), count(*), treated, seats) AS message
FROM counted GROUP BY cell, treated, seats HAVING bool_or(filled < treated);

-- Where a rate crosses one half along a line of cells (see trends.sql), by the method of Spearman and Kärber: the area under the rates, by trapezoids, says how much of the line lies on each side.
CREATE OR REPLACE VIEW _doses AS
WITH along AS (
    SELECT line, unnest(along) AS cell, unnest(levels) AS level, unnest(generate_series(1, len(levels))) AS place FROM _lines
), points AS (
    SELECT line, cell, place, (lead(level, 1, level) OVER w - lag(level, 1, level) OVER w) / 2 AS width
    FROM along WINDOW w AS (PARTITION BY line ORDER BY place)
)
SELECT p.line, p.place, p.width, v.metric, v.seed, v.value
FROM points p JOIN _values v USING (cell) SEMI JOIN (FROM _metrics WHERE is_share) USING (metric);

CREATE OR REPLACE VIEW _dose_rates AS
SELECT line, metric, place, width, count(*) AS n, _mean(value) AS rate FROM _doses GROUP BY line, metric, place, width;

-- The method needs a rate within a tenth of 0 at one end, and of 1 at the other. `problem` says what is missing.
CREATE OR REPLACE VIEW _crossings AS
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

-- What each repetition says of the threshold. If it has a value at every level, that is its own area. Otherwise these numbers still have the estimate as their mean, and its variance: a level adds its binomial variance where no run is matched.
CREATE OR REPLACE VIEW _crossing_values AS
WITH parts AS (
    SELECT d.line, d.metric, d.seed, list_sum(list(d.width * (d.value - r.rate) / sqrt(r.n * (r.n - 1)) ORDER BY d.place)) AS part
    FROM _doses d JOIN _dose_rates r USING (line, metric, place) WHERE r.n > 1 GROUP BY d.line, d.metric, d.seed
), sized AS (
    SELECT *, count(*) OVER (PARTITION BY line, metric) AS seeds FROM parts
)
SELECT s.line, s.metric, s.seed, c.crossing - c.direction * s.part * sqrt(s.seeds * (s.seeds - 1)) AS value
FROM sized s JOIN _crossings c USING (line, metric) WHERE c.problem IS NULL;

-- With fewer than two rates between 0 and 1, nothing shows where the curve lies between the two levels at which it passes one half. The interval is then widened by a slack to take both in.
CREATE OR REPLACE VIEW _thresholds AS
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

-- ln((a / b) / (c / d)) for the list [a, b, c, d].
CREATE OR REPLACE MACRO _ln_double_ratio(four) AS
    CASE WHEN list_min(four) > 0 THEN ln(four[1]) - ln(four[2]) - ln(four[3]) + ln(four[4]) END;

-- For a ratio of two ratios of means, `sample` becomes the jackknife's pseudo-values of its logarithm, centred on the estimate, so that their t interval is the jackknife's. `corners` holds the four cells' samples.
CREATE OR REPLACE MACRO _jackknife(samples) AS TABLE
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
CREATE OR REPLACE VIEW _claim_values AS
SELECT run_id, metric, '' AS derived, value, 0e0 AS slack_low, 0e0 AS slack_high, NULL::VARCHAR AS remark FROM _values;

CREATE OR REPLACE VIEW _tested AS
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

CREATE OR REPLACE VIEW _final_tests AS SELECT *, false AS is_corrected, NULL::VARCHAR AS judge_note FROM _tested;

CREATE OR REPLACE VIEW _verdicts AS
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
CREATE OR REPLACE VIEW claim_tests AS
SELECT claim, scope, metric, comparison, expect, against, n, dropped, estimate, ci_low, ci_high, confidence,
    method, verdict, published, note, t_low, t_high
FROM _verdicts ORDER BY test;

-- The study's claims. One is supported if all of its tests are, and contradicted if any is.
CREATE OR REPLACE VIEW claims AS
SELECT v.claim, v.scope, c.text,
    CASE WHEN bool_or(v.verdict = 'contradicted') THEN 'contradicted'
        WHEN bool_or(v.verdict = 'not tested') THEN 'not tested'
        WHEN bool_and(v.verdict = 'supported') THEN 'supported'
        ELSE 'inconclusive' END AS verdict,
    c.exploratory IS NOT NULL AS exploratory, count(*) AS tests, c.published,
    _note([min(v.untested), arg_min(v.judge_note, (v.is_corrected, v.test)), 'Exploratory: ' || c.exploratory]) AS note
FROM _verdicts v JOIN _claims c USING (claim)
GROUP BY v.claim, v.scope, c.text, c.exploratory, c.published ORDER BY min(v.test);

-- Every score of a run, an agent or a step, whoever gave it, without excluded repetitions.
CREATE OR REPLACE VIEW "scores" AS SELECT k."run_id" AS "run_id", k."condition" AS "condition", k."model" AS "model", k."seed" AS "seed", k."treated" AS "treated", s.* EXCLUDE (run_id) FROM _run_keys k JOIN _stored_scores s USING (run_id)
JOIN _kept p USING (run_id) ORDER BY _place(p.cell), p.seed, p.sample, s.metric, s.step, s.agent;

-- How much a metric changes per unit of a numeric factor, the other factors fixed.
CREATE OR REPLACE VIEW trends AS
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

-- The repetitions that `matchrep exclude` has left out, with their reasons. Those taken back in have `undone_at`.
CREATE OR REPLACE VIEW exclusions AS FROM _exclusions;

-- The view `estimates` at each step. The intervals hold for each step alone.
CREATE OR REPLACE VIEW step_estimates AS
WITH counted AS (
    SELECT cell, count(*) AS started FROM _started GROUP BY cell
), sorted AS (
    SELECT cell, metric, step, list_sort(_sample(value, seed)) AS sample, max(abs(value)) AS scale,
        count(*) AS used, median(value) AS median, min(value) AS min, max(value) AS max
    FROM _step_values GROUP BY cell, metric, step
), samples AS (
    SELECT s.*, m.position, t.started - s.used AS dropped, _about_step(m.about, dropped) AS about, look.alpha, look.z,
        if(m.is_share, 'Wilson', 't') AS method
    FROM sorted s JOIN _metrics m USING (metric) JOIN counted t USING (cell) CROSS JOIN _look look
)
SELECT e.step, f.* EXCLUDE (_cell), e.metric, e.n, e.dropped, e.mean, e.ci_low, e.ci_high, e.method, e.sd, e.median, e.min, e.max,
    _note([_about_sample(e.n, e.varies), e.about, e.look_note]) AS note, e.t_low, e.t_high
FROM _means('samples') e JOIN _levels f ON f._cell = e.cell
ORDER BY e.position, e.metric, _place(e.cell), e.step;

-- The view `contrasts` at each step. The intervals hold for each step alone, and Holm's adjustment covers all steps.
CREATE OR REPLACE VIEW step_contrasts AS
SELECT c.step, c.metric, c.factor, c.level, c.baseline, f.* EXCLUDE (_cell, _axis, _across),
    c.n, c.dropped, c.diff, c.ci_low, c.ci_high, c.p, c.p_holm, c.method, c.pending, c.sd, c.level_mean, c.baseline_mean,
    c.unpaired_low, c.unpaired_high, c.reps_saved, c.skew, c.skewed, c.note, c.t_low, c.t_high
FROM _contrasted('_step_paired') c
JOIN _others f ON f._cell = c.level_cell AND f._axis = c.axis AND f._across = c.axis
ORDER BY c.metric_position, c.metric, c.pair, c.step;

-- One row per agent of each run, with its seat in its role and the model that played it.
CREATE OR REPLACE VIEW agents AS
SELECT a.run_id, a.agent, a.role, a.seat, a.model, a.is_treated
FROM _played a JOIN _planned p USING (run_id) ORDER BY _place(p.cell), p.seed, p.sample, a.seq;

-- The direct effect on the treated seats and the spillover on the others, each against the same seats with nobody treated.
CREATE OR REPLACE VIEW mix_effects AS
SELECT e.metric, e.treated, e.effect, f.* EXCLUDE (_cell), e.n, e.dropped, e.mean AS diff, e.ci_low, e.ci_high, e.p, e.p_holm,
    e.method, e.sd, e.level_mean, e.baseline_mean, e.note, e.t_low, e.t_high
FROM _mix_effects e JOIN _beside_treated f ON f._cell = e.cell ORDER BY e.position, e.metric, _place(e.cell), e.effect;

-- For each binary metric and numeric factor, the other factors fixed: the level at which the rate crosses one half.
CREATE OR REPLACE VIEW thresholds AS
SELECT t.metric, t.factor, if(t.problem IS NULL, t.n, coalesce(t.fewest, 0)) AS n, t.mean AS threshold,
    t.ci_low - t.slack_low AS ci_low, t.ci_high + t.slack_high AS ci_high,
    _note([t.problem, t.steep_note, nullif(t.about, ''), t.look_note]) AS note, f.* EXCLUDE (_cell, _axis, _across)
FROM _thresholds t JOIN _others f ON f._cell = t.along[1] AND f._axis = t.axis AND f._across = t.axis
ORDER BY t.position, t.metric, t.line;

-- Each metric averaged over all levels of one factor, the others fixed, as a model's score is over all of its partners.
CREATE OR REPLACE VIEW margins AS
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

CREATE OR REPLACE TABLE "_found" AS SELECT
    unnest('[]'::JSON::VARCHAR[]) AS "kind",
    unnest('[]'::JSON::BIGINT[]) AS "cell",
    unnest('[]'::JSON::BOOLEAN[]) AS "grave",
    unnest('[]'::JSON::VARCHAR[]) AS "message";

-- What the language models' replies say about a study's set-up. Scripted agents, people and excluded runs are left out.
CREATE OR REPLACE VIEW _model_calls AS
SELECT p.cell, p.seed, c.run_id, c.agent, c.model_id, c.model_version, c.stop,
    NOT c.text_only AND any_value(c.tools) OVER (PARTITION BY c.run_id, c.agent, c.context) <> '[]' AS offered
FROM calls c JOIN _kept p USING (run_id) WHERE c.model_id <> 'human' AND c.model_id NOT LIKE 'scripted-%';

-- One row per cell and model.
CREATE OR REPLACE VIEW _conduct AS
WITH asked AS (
    SELECT cell, run_id, agent, any_value(model_id) AS model_id, count(*) AS replies,
        count(*) FILTER (stop = 'length') AS cut, count(*) FILTER (offered) AS offered
    FROM _model_calls GROUP BY cell, run_id, agent
), acted AS (
    SELECT run_id, agent, count(*) FILTER (kind = 'tool') AS tool_calls,
        count(*) FILTER (CASE WHEN kind = 'tool' THEN NOT (payload ->> 'ok')::BOOLEAN END) AS invalid,
        min(CASE WHEN kind = 'tool' THEN if((payload ->> 'ok')::BOOLEAN, NULL, payload ->> 'output') END) AS complaint,
        count(*) FILTER (CASE WHEN kind = 'reply' THEN json_array_length(payload, 'calls') = 0 AND regexp_matches(
            payload ->> 'text', '<\|?(tool_call|function|invoke|python_tag)|\[TOOL_CALLS\]|"(arguments|parameters)"\s*:'
        ) END) AS as_text
    FROM events WHERE kind IN ('reply', 'tool') GROUP BY run_id, agent
)
SELECT cell, model_id, sum(replies) AS replies, sum(cut) AS cut, sum(offered) AS offered,
    sum(tool_calls) AS tool_calls, sum(invalid) AS invalid, min(complaint) AS complaint,
    sum(if(offered > 0, as_text, 0)) AS as_text
FROM asked JOIN acted USING (run_id, agent) GROUP BY cell, model_id;

-- A warning is `grave` if it holds for the model in all of `cells` together, and leaves nothing worth paying for.
CREATE OR REPLACE MACRO _of_models_in(cells) AS TABLE
WITH judged AS MATERIALIZED (
    SELECT *,
        sum(tool_calls) OVER model = 0 AND (sum(as_text) OVER model > 0 OR sum(offered) OVER model >= 10) AS no_tool_works,
        sum(invalid) OVER model >= greatest(10, 0.9 * sum(tool_calls) OVER model) AS no_call_works,
        sum(cut) OVER model >= greatest(4, 0.8 * sum(replies) OVER model) AS all_cut
    FROM _conduct WHERE cells IS NULL OR list_contains(cells, cell) WINDOW model AS (PARTITION BY model_id)
), versions AS (
    SELECT model_id, model_version, count(*) AS calls, min(seed) AS low, max(seed) AS high
    FROM _model_calls WHERE model_version <> '' GROUP BY ALL
)
SELECT 'no_tool_calls' AS kind, cell, no_tool_works AS grave,
    if(as_text > 0,
        format('{} wrote a tool call as text in {} of {} turns, so the tool never ran. Switch on the server''s parser of '
            'tool calls, or give model.tools=json.', model_id, as_text, offered),
        format('{} called no tool in the {} turns that offered some. Read a transcript. If the model or its server '
            'lacks tool calls, give model.tools=json.', model_id, offered)) AS message
FROM judged WHERE offered > 0 AND (tool_calls = 0 OR as_text >= 0.2 * offered)
UNION ALL
SELECT 'invalid_calls', cell, no_call_works,
    format('{} of the {} tool calls of {} were refused, as with "{}". Make the tools'' docstrings clearer, '
        'or try another model.', invalid, tool_calls, model_id, left(complaint, 200))
FROM judged WHERE invalid >= 3 AND invalid > tool_calls / 2
UNION ALL
SELECT 'truncated', cell, all_cut,
    format('{} of the {} replies of {} were cut at max_tokens, and count as the model''s own failures. '
        'Raise model.max_tokens, with another out=.', cut, replies, model_id)
FROM judged WHERE cut >= 0.02 * replies
UNION ALL
SELECT 'model_changed', NULL, false,
    format('{} answered as {}, so a difference may be due to that. Name a dated version, or group by calls.model_version.',
        model_id, string_agg(format('{} in {} calls (seeds {} to {})', model_version, calls, low, high), ' and ' ORDER BY model_version))
FROM versions GROUP BY model_id HAVING count(*) > 1;

CREATE OR REPLACE VIEW _of_models AS FROM _of_models_in(NULL::BIGINT[]);

CREATE OR REPLACE VIEW "_of_mixes" AS FROM _empty_seats;

CREATE OR REPLACE TABLE "_of_environment" AS SELECT
    unnest('[]'::JSON::VARCHAR[]) AS "kind",
    unnest('[]'::JSON::BIGINT[]) AS "cell",
    unnest('[]'::JSON::BOOLEAN[]) AS "grave",
    unnest('[]'::JSON::VARCHAR[]) AS "message";

-- Reasons to doubt a study's results. `_found` holds those that executing runs again has shown.
CREATE OR REPLACE VIEW _lost AS
SELECT 'lost_pairs' AS kind, p.cell, false AS grave,
    format('{} of {} runs failed or were paused, and their pairs are left out. Long and odd runs are lost first, which '
        'can bias the rest. See runs.error, and then `matchrep resume`.', count(*) FILTER (r.status <> 'complete'),
        count(*)) AS message
FROM _stored_runs r JOIN _kept p USING (run_id) GROUP BY p.cell HAVING bool_or(r.status <> 'complete');

-- By role and model, so that one coordinator is not lost among a hundred workers.
CREATE OR REPLACE VIEW _cut_short AS
WITH limited AS (
    SELECT run_id, agent, CASE kind WHEN 'end' THEN payload ->> 'ending' END AS ending FROM events
    WHERE kind = 'end' AND ending IN ('turn_limit', 'token_limit', 'context_overflow', 'refusal')
), counted AS (
    SELECT p.cell, a.role, a.model, count(*) AS agents, count(ending) AS limited, mode(ending ORDER BY ending) AS ending
    FROM _played a JOIN _kept p USING (run_id) LEFT JOIN limited USING (run_id, agent) GROUP BY ALL
)
SELECT 'cut_short' AS kind, cell, false AS grave,
    format('{} of the {} agents in the role {} on {} were ended before they had finished, most by {}. '
        'They are scored as they stood. {}', limited, agents, role, model, ending, CASE ending
            WHEN 'refusal' THEN 'Read those transcripts.'
            WHEN 'context_overflow' THEN 'Give the model a longer context, or shorten the task.'
            ELSE 'Unless that is a rule of the game, raise env.' || ending || '.' END) AS message
FROM counted WHERE limited >= 0.1 * agents;

-- Of the metrics that a study rests on: rates within 5% of one end in every cell, and others that never vary. One that stays at 0 beside a weightier one that varies is taken to count problems, unless a claim rests on it.
CREATE OR REPLACE VIEW _flat AS
WITH in_cells AS (
    SELECT metric, cell, count(*) AS n, avg(value) AS mean, min(value) AS low, max(value) AS high FROM _values
    WHERE metric IN (SELECT metric FROM _declared WHERE main UNION SELECT metric FROM _terms)
        OR NOT EXISTS (FROM _declared WHERE main)
    GROUP BY ALL
), overall AS (
    SELECT metric, min(low) = max(high) AS constant, min(low) AS low,
        coalesce(any_value(d.kind) = 'binary', false) AND min(low) >= 0 AND max(high) <= 1 AS is_rate,
        any_value(d.position) AS position, coalesce(any_value(d.main), false) AS main, min(mean) AS lowest, max(mean) AS highest
    FROM in_cells LEFT JOIN _declared d USING (metric) GROUP BY metric
    HAVING min(n) >= 2 AND count(*) = (SELECT count(DISTINCT cell) FROM _values)
)
SELECT 'at_ceiling' AS kind, NULL::BIGINT AS cell, false AS grave,
    CASE WHEN NOT is_rate THEN format('{} is {:g} in every run, so it can show no difference. Check how it is scored, '
            'and how hard the task is.', metric, low)
        WHEN lowest >= 0.95 THEN format('{} is at its ceiling, 95% or more, in every cell, so it has no room to show a '
            'gain. Choose a task that leaves some.', metric)
        ELSE format('{} is at its floor, 5% or less, in every cell, so it has no room to show a drop. Read a transcript '
            'against its score, or choose a task that leaves room.', metric) END AS message
FROM overall o WHERE (is_rate AND (lowest >= 0.95 OR highest <= 0.05)) OR (constant AND NOT (
    low = 0 AND metric NOT IN (SELECT metric FROM _terms)
    AND EXISTS (FROM overall other WHERE NOT other.constant AND (other.position < o.position OR NOT o.main))
));

CREATE OR REPLACE VIEW _outdated AS
SELECT 'outdated_metric' AS kind, NULL::BIGINT AS cell, false AS grave, format('{}: {} {}', metric, note, remedy) AS message
FROM _caveats WHERE metric IS NOT NULL;

CREATE OR REPLACE VIEW _warnings AS
FROM _found UNION ALL FROM _of_models UNION ALL FROM _cut_short UNION ALL FROM _lost UNION ALL FROM _flat
UNION ALL FROM _outdated UNION ALL FROM _of_mixes;

-- Reasons to doubt the results, each with its remedy. The factor columns are NULL where it concerns all cells.
CREATE OR REPLACE VIEW warnings AS
SELECT w.kind, w.message, f.* EXCLUDE (_cell)
FROM (FROM _warnings UNION ALL FROM _of_environment) w LEFT JOIN _levels f ON f._cell = w.cell
ORDER BY w.grave DESC, w.kind, _place(w.cell), w.message;

-- Contents: c6f43be369fc42b9f9b6346f35aedfc7
