import dask.array as da
import joblib
import numpy as np
import pytest

from coarsely import (
    DiscretePartialTransferEntropy,
    DiscreteSelfEntropy,
    DiscreteTransferEntropy,
    InformationNetwork,
    InputError,
)
from coarsely.flow.measures import coding

MODELS = [
    DiscreteTransferEntropy([2], [0], lags=2, tau=2, delay=3, c=3),
    DiscreteTransferEntropy([0], [1], lags=25, c=4),
    DiscretePartialTransferEntropy([0], [1], [-1], quantize="quantile", c=3),
    DiscreteTransferEntropy([0], [1], quantize="ordinal", c=3),
    DiscreteSelfEntropy([1], lags=2, quantize=False, marginal="all"),
]


def result(model, series):
    state = vars(model.fit(series))
    return state["n_windows_"], state.get("transfer_entropy_", state.get("self_entropy_"))


@pytest.fixture
def series(rng):
    values = rng.integers(9, size=(240, 3)) * (rng.random((240, 3)) < 0.3) * 1.0
    values[100:104], values[-1, 1] = np.nan, -3  # a chunk with no values; a symbol in one chunk
    return values


@pytest.mark.parametrize("model", MODELS, ids=range(len(MODELS)))
@pytest.mark.parametrize("chunks", [(-1, -1), (37, 1), ((0, 1, 99, 4, 0, 2, 133, 1), 2)], ids=str)
def test_any_chunks_give_the_result_in_memory(series, model, chunks):
    assert result(model, da.from_array(series, chunks)) == result(model, series)


@pytest.mark.parametrize("model", MODELS, ids=range(len(MODELS)))
def test_trials_in_chunks(series, model):
    trials = series.reshape(4, 60, 3)
    assert result(model, da.from_array(trials, (3, 7, 2))) == result(model, trials)


def test_long_series_take_quantiles_from_the_same_rows(coupled, monkeypatch):
    model = DiscreteTransferEntropy(0, 1, quantize="quantile")
    exact = result(model, coupled)
    monkeypatch.setattr(coding, "QUANTILE_ROWS", 500)
    assert result(model, da.from_array(coupled, 700)) == result(model, coupled) != exact


def test_unknown_chunk_sizes_and_bad_input(series):
    chunked = da.from_array(series, 50)
    kept = chunked[chunked[:, 2] != 4]
    assert result(MODELS[0], kept) == result(MODELS[0], series[series[:, 2] != 4])
    with pytest.raises(InputError, match="one window spans"):
        MODELS[1].fit(chunked[:20])
    with pytest.raises(InputError, match=r"Column 1 holds 0\.5"):
        MODELS[4].fit(chunked * 0 + 0.5)


def test_on_a_cluster(dask_client, coupled):
    chunked = da.from_array(coupled, 400)
    assert result(MODELS[0], chunked) == result(MODELS[0], coupled)
    for model, outcome in [
        (DiscreteTransferEntropy(0, 1, n_surrogates=600, random_state=0), "null_distribution_"),
        (DiscreteSelfEntropy(0, n_surrogates=99, random_state=0), "null_distribution_"),
        (InformationNetwork(random_state=0), "edges_"),
    ]:
        expected = list(getattr(model.fit(coupled), outcome))
        before = dask_client.run(lambda dask_worker: dask_worker.state.executed_count)
        with joblib.parallel_config(backend="dask"):
            assert list(getattr(model.fit(coupled), outcome)) == expected
        assert dask_client.run(lambda dask_worker: dask_worker.state.executed_count) != before
        assert list(getattr(model.fit(chunked), outcome)) == expected
