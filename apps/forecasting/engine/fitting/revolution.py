"""Finding the length of one revolution, and the pattern that the belt repeats over it."""

import numpy as np
from scipy import fft
from scipy.ndimage import median_filter
from scipy.signal import find_peaks
from scipy.sparse.linalg import LinearOperator, cg

from apps.common.engine.arrays import Floats
from apps.forecasting.engine.fitting.noise import Noise
from apps.forecasting.engine.pattern import BINS, fold, trace
from apps.plant.engine.description import LOOP_TOLERANCE

FEWEST_TURNS = 2
SHORTEST_STEPS = 3
FADING = 3  # the power by which harmonics past the sampling limit are expected to fall
SEARCH_HARMONICS = 160
FINE, PADDING = 3, 8  # of the grid on which uneven travel is transformed
LEAST_SCORE, LEAST_SCORE_AT_LOOP = 12, 3  # log-likelihood gains


def find_period(rest: Floats, travel: Floats, pace: float, noise: Noise, loop: float | None) -> float | None:
    """The period, in travel, whose harmonics explain the most. `pace` is the usual travel in one step."""
    steps = (travel[1:] - travel[1]) / pace
    if not SHORTEST_STEPS * FEWEST_TURNS < steps[-1] < 20 * len(rest):
        return None
    size = fft.next_fast_len(int(steps[-1] + 1) * FINE * PADDING, real=True)
    news = np.bincount(np.rint(steps * FINE).astype(int), noise.whiten(rest))
    per_step = size / FINE  # bins of the spectrum in one cycle a step
    power = np.abs(fft.rfft(news.astype(np.float32), size)[: int(per_step / 2)]).astype(float) ** 2
    floor = median_filter(power[::PADDING], size=max(41, len(rest) // 60), mode="mirror") / np.log(2)
    ratio = np.maximum(power / np.maximum(np.repeat(floor, PADDING)[: len(power)], power.mean() * 1e-3 + 1e-300), 1)
    # A harmonic's gain in log-likelihood, less a price that noise alone does not pay. The root keeps one strong line
    # from drowning the many weak ones that tell a period from its fractions.
    gain = ratio - 1 - np.log(ratio)
    gain = np.where(gain > 9, 6 * np.sqrt(gain) - 9, gain) - 0.6

    def score(rates: Floats, harmonics: int) -> Floats:
        lines = np.rint(rates[:, None] * np.arange(1, harmonics + 1)).astype(int)
        return np.cumsum(np.where(lines < len(gain), gain.take(lines, mode="clip"), 0), axis=1).max(axis=1)

    def best_near(guesses: Floats) -> tuple[float, float]:
        rates = (guesses[:, None] + np.linspace(-PADDING / 2, PADDING / 2, 129)).ravel()
        rates = rates[(rates >= slowest) & (rates <= per_step / SHORTEST_STEPS)]
        if not len(rates):
            return 0.0, 0.0
        scores = score(rates, SEARCH_HARMONICS)
        return float(scores.max()), pace * per_step / float(rates[scores.argmax()])

    slowest = FEWEST_TURNS * per_step / steps[-1]
    rates = np.arange(np.ceil(slowest), per_step / SHORTEST_STEPS)
    coarse = score(rates, 6)
    # A splice is all high harmonics, which shows best as an echo.
    echo = fft.irfft(np.minimum(ratio, 30), 4 * len(ratio))[: int(2 * steps[-1] / FEWEST_TURNS)]
    lags = _peaks(echo, 6)
    guesses = np.concatenate([rates[_peaks(coarse, 6)], 2 * per_step / lags[lags > 0]])
    free_score, free = best_near(np.concatenate([guesses / share for share in (1, 2, 3)]))
    if loop:
        near = rates[np.abs(rates * loop / (pace * per_step) - 1) < LOOP_TOLERANCE]
        loop_score, period = best_near(np.append(near[::PADDING][:64], pace * per_step / loop))
        if loop_score > max(LEAST_SCORE_AT_LOOP, (free_score - LEAST_SCORE) / 2):
            return period
    return (
        free / _repeats(pace * per_step / free, power * (ratio > 4), noise.carry) if free_score > LEAST_SCORE else None
    )


def is_loop(period: float, loop: float | None) -> bool:
    return loop is not None and abs(period / loop - 1) < LOOP_TOLERANCE


def _repeats(rate: float, power: Floats, carry: float) -> int:
    """How often the pattern repeats within a period found at this bin of the whitened spectrum.

    A multiple of the true period scores well too, since its harmonics catch the aliases.
    """
    lines = np.arange(1, SEARCH_HARMONICS + 1) * rate
    lines = lines[lines < len(power) - 1]
    plain = power[np.rint(lines).astype(int)] / _passed(carry, lines / len(power) / 2)
    return next((n for n in range(6, 1, -1) if plain[n - 1 :: n].sum() > 0.8 * plain.sum()), 1)


def _passed(carry: float, cycles_per_step: Floats) -> Floats:
    """The share of power that whitening lets through."""
    return np.maximum(np.abs(1 - carry * np.exp(-2j * np.pi * cycles_per_step)) ** 2, 1e-4)


def fit_table(target: Floats, turns: Floats, stride: float, noise: Noise, table: Floats) -> Floats:
    """Improve the table by least squares, shrinking each harmonic by how far it stands above the noise beside it.

    `stride` is the usual share of a revolution in one step. Revolutions are sampled at different places, so harmonics
    above the sampling limit can be told too.
    """
    harmonic = np.arange(BINS // 2 + 1)
    limit = int(0.5 / stride)
    evidence = noise.count * _passed(noise.carry, harmonic * stride) / BINS

    def gather(news: Floats, at: Floats) -> np.ndarray:
        return fft.rfft(fold(at, noise.spread(news)))

    resolved = fft.rfft(table) * (harmonic <= limit)
    left = noise.whiten(target - trace(fft.irfft(resolved), turns))
    power = np.abs(resolved + gather(left, turns) / evidence) ** 2
    # Halfway between two harmonics there is only noise.
    between = np.abs(gather(left, turns / 2)[1::2]) ** 2
    beside = _smooth(np.interp(harmonic, np.arange(len(between)) + 0.5, between) / evidence, 6) / evidence
    beside = np.maximum(beside, 1e-12 * power.max() + 1e-300)
    envelope = _smooth(power / beside, 2) - 1 - 1.5 / np.sqrt(1 + harmonic / 2 + 4)
    signal = np.maximum(np.maximum(envelope, power / beside - 4), 0)
    if limit < harmonic[-1]:
        # Past the limit a harmonic cannot be measured alone, so it is expected to fade from those just below.
        upper = slice(max(1, limit // 2), limit + 1)
        level = 2 * np.median((signal * beside * harmonic**FADING)[upper])
        signal[limit + 1 :] = level / (beside * np.maximum(harmonic, 1) ** FADING)[limit + 1 :]
    signal[[0, -1]] = 0

    # In units where each harmonic's prior is 1, conjugate gradients need a few rounds.
    unit = np.sqrt(signal / (1 + signal) / evidence)

    def to_table(scaled: Floats) -> Floats:
        return fft.irfft(scaled.view(complex) * unit)

    def normal(scaled: Floats) -> Floats:
        back = gather(noise.whiten(trace(to_table(scaled), turns)), turns)
        return (unit * back + scaled.view(complex) / (1 + signal)).view(float)

    operator = LinearOperator((2 * len(harmonic),) * 2, matvec=normal, dtype=float)
    scaled, _ = cg(operator, (unit * gather(noise.whiten(target), turns)).view(float), rtol=1e-4, maxiter=25)
    return to_table(scaled)


def refine_period(target: Floats, travel: Floats, period: float, noise: Noise, table: Floats) -> float:
    """One Gauss–Newton step. Travel is counted from the middle, so that the table stays in place."""
    turns = travel / period
    slope = noise.whiten(trace((np.roll(table, -1) - np.roll(table, 1)) * BINS / 2, turns) * turns)
    stretch = slope @ noise.whiten(target - trace(table, turns)) / max(float(slope @ slope), 1e-300)
    most = 0.05 / np.ptp(turns)
    return period / (1 + float(np.clip(stretch, -most, most)))


def _peaks(values: Floats, count: int) -> np.ndarray:
    peaks, _ = find_peaks(values)
    return peaks[np.argsort(-values[peaks])[:count]]


def _smooth(values: Floats, least: int) -> Floats:
    """A moving mean over harmonics that widens as they rise."""
    index = np.arange(len(values))
    reach = least + index // 4
    low, high = np.maximum(index - reach, 1), np.minimum(index + reach + 1, len(values))
    total = np.concatenate([[0], np.cumsum(values)])
    return (total[high] - total[low]) / (high - low)
