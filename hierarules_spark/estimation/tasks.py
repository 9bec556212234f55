"""The worker tasks of `estimate`: one samples each chunk, and the other estimates from all the samples."""

import io
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa
from scipy import sparse

from hierarules_spark.baskets.chunks import read_chunks
from hierarules_spark.config.settings import Settings
from hierarules_spark.estimation.basket_sample import SamplePlan, sample_chunk
from hierarules_spark.estimation.forecast import Forecast
from hierarules_spark.fpgrowth.ranking import Ranking
from hierarules_spark.taxonomy.masks import ConstraintMasks

# These are doubles, because an estimate can exceed the range of int64.
_COUNT_COLUMNS = ("itemsets", "searched_itemsets", "candidate_rules", "rules")

SAMPLE_SCHEMA = pa.schema({"matrix": pa.binary()})
FORECAST_SCHEMA = pa.schema(
    {
        "sampled_basket_count": pa.int64(),
        "min_support": pa.float64(),
        "min_count": pa.int64(),
        **dict.fromkeys(_COUNT_COLUMNS, pa.float64()),
        **dict.fromkeys(["fits", "is_lower_bound", "is_undersampled"], pa.bool_()),
    }
)


@dataclass(frozen=True)
class EstimationTasks:
    """The two `mapInArrow` functions, and the state that they share."""

    ranking: Ranking
    masks: ConstraintMasks  # indexed by rank
    plan: SamplePlan
    variants: list[Settings]  # one per support threshold

    def sample_baskets(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Yield one row of `SAMPLE_SCHEMA` per chunk: its sample matrix, in NPZ format."""
        for chunk in read_chunks(batches):
            buffer = io.BytesIO()
            sparse.save_npz(
                buffer, sample_chunk(chunk, self.ranking, self.plan.sampling_rates), compressed=False
            )
            yield pa.RecordBatch.from_pydict({"matrix": [buffer.getvalue()]}, SAMPLE_SCHEMA)

    def estimate_variants(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Yield one row of `FORECAST_SCHEMA` per element of `variants`, in order."""
        from hierarules_spark.estimation.estimator import Estimator

        buffers = (io.BytesIO(matrix.as_py()) for batch in batches for matrix in batch["matrix"])
        sample = sparse.vstack([sparse.load_npz(buffer) for buffer in buffers], "csr")
        estimator = Estimator(sample, self.ranking, self.masks, self.plan.segment_weights)
        sampled_basket_count = int(estimator.sampled_basket_counts.sum())
        rows = [
            _encode_forecast(estimator.estimate_result_size(settings), sampled_basket_count)
            for settings in self.variants
        ]
        yield pa.RecordBatch.from_pylist(rows, FORECAST_SCHEMA)


def _encode_forecast(forecast: Forecast, sampled_basket_count: int) -> dict[str, Any]:
    row = asdict(forecast) | {"sampled_basket_count": sampled_basket_count}
    return row | {name: float(row[name]) for name in _COUNT_COLUMNS}


def decode_forecast(row: dict[str, Any]) -> Forecast:
    """Convert a row of `FORECAST_SCHEMA` to a Forecast."""
    fields: dict[str, Any] = row | {name: int(row[name]) for name in _COUNT_COLUMNS}
    del fields["sampled_basket_count"]
    return Forecast(**fields)
