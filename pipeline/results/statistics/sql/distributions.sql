-- DuckDB has no distribution functions, so they are built here from lgamma, exp and ln.
-- Macro arguments are pasted in as text: lambda parameters carry unique names so as to capture none.

-- ln(1 + x), accurate for small x.
CREATE MACRO _ln1p(x) AS CASE WHEN x < 1e-4 THEN x * (1 - x * (1 / 2 - x * (1 / 3 - x / 4))) ELSE ln(1 + x) END;

-- ln B(a, 1/2). For large a the difference of two lgammas loses digits, and Stirling's series does not.
CREATE MACRO _ln_beta_half(a) AS ln(pi()) / 2 + CASE
    WHEN a < 200 THEN lgamma(a) - lgamma(a + 0.5)
    ELSE 1 / (8 * a) - 1 / (192 * a ^ 3) - ln(a) / 2 END;

-- The incomplete beta function's continued fraction (DLMF 8.17.22), evaluated from its tail.
-- 1e0 is a DOUBLE already, where each 1 would be cast wherever the macro is pasted.
CREATE MACRO _beta_fraction(a, b, x) AS list_reduce(
    generate_series(63, 0, -1)::DOUBLE[],
    lambda _tail, _m: 1e0 - (a + _m) * (a + b + _m) * x / ((a + 2e0 * _m) * (a + 2e0 * _m + 1e0))
        / (1e0 + (_m + 1e0) * (b - _m - 1e0) * x / ((a + 2e0 * _m + 1e0) * (a + 2e0 * _m + 2e0)) / _tail),
    1e0);

-- ln(t * density of Student's t), for t > 0.
CREATE MACRO _ln_t_mass(t, df) AS ln(t) - ln(df) / 2 - _ln_beta_half(df / 2) - (df + 1) / 2 * _ln1p(t * t / df);

-- P(|T| > t) for t > 0. The fraction converges quickly on one side of t^2 = 3, and its mirror on the other.
CREATE MACRO _t_tail(t, df) AS CASE
    WHEN t * t > 3 THEN 2 * exp(_ln_t_mass(t, df)) / df / _beta_fraction(df / 2e0, 0.5e0, df / (df + t * t))
    ELSE 1 - 2 * exp(_ln_t_mass(t, df)) / _beta_fraction(0.5e0, df / 2e0, t * t / (df + t * t)) END;

CREATE MACRO _t_p(t, df) AS CASE WHEN df > 0 AND NOT isnan(t) THEN
    CASE WHEN t = 0 THEN 1 WHEN t > 1e150 THEN 0 ELSE _t_tail(t, df) END END;

-- Newton's method on ln p against ln t, which is concave, so that it converges from a start to the right of the root.
CREATE MACRO _t_critical(alpha, df) AS CASE WHEN df >= 1 AND alpha > 0 AND alpha < 1 THEN list_reduce(
    range(8)::DOUBLE[],
    lambda _t, _step: list_transform(
        [_t_tail(_t, df)],
        lambda _now: _t * exp(ln(_now / alpha) * _now / 2 / exp(_ln_t_mass(_t, df))))[1],
    least(1 / alpha, sqrt(df * (alpha ^ (-2 / (df - 0.5)) - 1)))) END;

-- The two above take columns of type DOUBLE, and the two below any expression. The views use those above, since each
-- further lambda around an expression doubles the time to plan it.

-- The two-sided p-value of Student's t.
CREATE MACRO t_p(t, df) AS list_transform([{'t': abs(t)::DOUBLE, 'df': df::DOUBLE}], lambda _p: _t_p(_p.t, _p.df))[1];

-- The t whose two-sided p-value is alpha.
CREATE MACRO t_critical(alpha, df) AS list_transform(
    [{'alpha': alpha::DOUBLE, 'df': df::DOUBLE}], lambda _q: _t_critical(_q.alpha, _q.df))[1];

-- Rounded, so that a symmetric sample gives 0 and not 4e-17 or -0.
CREATE MACRO _skew(sample, mean, sd) AS CASE WHEN len(sample) > 2 AND sd > 0 THEN 0 + round(
    list_sum([((_d - mean) / sd) ^ 3 FOR _d IN sample]) * len(sample) / (len(sample) - 1) / (len(sample) - 2), 12
) END;

-- The adjusted skewness of a list. NULL for fewer than three values, or if they are all equal.
CREATE MACRO sample_skew(sample) AS list_transform(
    [{'values': sample, 'centre': list_avg(sample), 'spread': list_stddev_samp(sample)}],
    lambda _s: _skew(_s.values, _s.centre, _s.spread))[1];

-- A t interval falls short on the side of a sample's skew. It is lengthened there by this many standard errors, which is
-- the first term of the Edgeworth expansion. `q` is the critical value, and `skew` is positive towards that side.
CREATE MACRO _lengthening(q, skew, n) AS greatest(skew, 0) * (2 * q * q + 1) / (6 * sqrt(n));

-- The lengthened t interval of a mean of n values, from its standard error, their skewness and the critical value.
CREATE MACRO t_interval(mean, se, skew, n, q) AS
    {'low': mean - se * (q + _lengthening(q, -skew, n)), 'high': mean + se * (q + _lengthening(q, skew, n))};

-- The critical value at which that interval just reaches zero, whose p-value therefore agrees with it. With
-- a = _lengthening(0, skew, n) on the side that faces zero, it solves q + a * (2 * q^2 + 1) = t.
CREATE MACRO _shortened(t, a) AS CASE WHEN t <= a THEN 0 ELSE 2 * (t - a) / (1 + sqrt(1 + 8 * a * (t - a))) END;

CREATE MACRO _t_reaching_zero(mean, se, skew, n) AS _shortened(abs(mean / se), _lengthening(0, -sign(mean) * skew, n));

CREATE MACRO _wilson_low(x, n, z) AS CASE
    WHEN x = 0 AND n > 0 AND z > 0 THEN 0
    WHEN n > 0 THEN (x + z * z / 2 - z * sqrt(x / n * (n - x) + z * z / 4)) / (n + z * z) END;

-- Wilson's interval for x successes in n trials.
CREATE MACRO wilson(x, n, z := 1.959963984540054e0) AS
    {'low': _wilson_low(x, n, z), 'high': 1 - _wilson_low((n - x), n, z)};

-- The variance of b - c if the true difference is d, at the constrained maximum of the likelihood.
CREATE MACRO _tango_variance(b, c, n, d) AS n * d * (1 - d) + (
    sqrt(greatest(0, ((2 * n - b + c) * d - b - c) ^ 2 + 8 * n * c * d * (1 - d))) - ((2 * n - b + c) * d - b - c)) / 2;

-- Bisection from the estimate towards 1: each ever smaller step is taken if it stays inside the interval.
CREATE MACRO _tango_high(b, c, n, z) AS CASE WHEN n > 0 AND z > 0 THEN list_reduce(
    [(1 - (b - c) / n) / 2 ^ _halvings FOR _halvings IN range(1, 51)],
    lambda _d, _by: CASE WHEN (b - c - n * (_d + _by)) ^ 2 <= z * z * _tango_variance(b, c, n, (_d + _by))
        THEN _d + _by ELSE _d END,
    (b - c) / n) END;

-- Tango's score interval for a difference of paired rates: of n pairs, b succeed only in the first arm
-- and c only in the second.
CREATE MACRO tango(b, c, n, z := 1.959963984540054e0) AS
    {'low': -_tango_high(c, b, n, z), 'high': _tango_high(b, c, n, z)};

-- McNemar's two-sided mid-p value for the same counts.
CREATE MACRO mcnemar_mid_p(b, c) AS CASE WHEN b = c AND b > 0 THEN 1 WHEN b + c > 0 THEN list_sum([
    exp(lgamma(b + c + 1) - lgamma(_k + 1) - lgamma(b + c - _k + 1) - (b + c) * ln(2))
        * CASE WHEN _k = least(b, c) THEN 1 ELSE 2 END
    FOR _k IN range(least(b, c)::BIGINT + 1)]) END;
