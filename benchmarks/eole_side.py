"""eole's side of each measurement. It runs in eole's environment, which lacks pagenerator.

Usage: eole_side.py JOB JSON_ARGUMENTS. The result is the last line of stdout, as JSON.
"""

import logging
import shutil
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from eole import train_single
from eole.config.run import PredictConfig, TrainConfig
from eole.inference_engine import InferenceEnginePY
from eole.trainer import Trainer
from workload import (
    BATCH,
    DATA,
    REPLY_TOKENS,
    SEARCHES,
    VOCABULARY,
    Search,
    batched,
    serve,
    time_replies,
)

# `architecture: rnn` would replace the bidirectional encoder with a one-way one.
NETDATA = {
    "architecture": "custom",
    "encoder": {"encoder_type": "brnn"},
    "decoder": {"decoder_type": "rnn"},
    "hidden_size": 512,
    "layers": 1,
    "input_feed": 0,
    "embeddings": {"word_vec_size": 300, "position_encoding_type": None},
    "share_embeddings": True,
}


def train(
    out: str, steps: int, precision: str, seed: int = 1, for_quality: bool = False
) -> dict[str, Any]:
    """Run eole's own loop, and note the clock after each step and the loss of each validation."""
    training = {
        "model_path": out,
        "train_steps": steps,
        "optim": "adam",
        "learning_rate": 1e-3,
        "batch_size": BATCH,
        "num_workers": 0,
        "compute_dtype": precision,
        "use_amp": precision == "fp32",  # pure bf16 beats autocast; in fp32 this picks torch's Adam
        "bucket_size": len((DATA / "train.query").read_text().splitlines()),  # the least padding
        "log_attention_entropy": False,
        "save_checkpoint_steps": 0,
        "dropout": [0.0],
        "max_grad_norm": 0,
    }
    if for_quality:
        training |= {
            "dropout": [0.3],
            "max_grad_norm": 5,
            "start_decay_steps": steps * 6 // 10,
            "decay_steps": max(steps // 10, 1),
            "valid_steps": max(steps // 14, 100),
            "valid_batch_size": BATCH,
        }
    config = TrainConfig(
        data={
            name: {"path_src": f"{DATA}/{name}.query", "path_tgt": f"{DATA}/{name}.reply"}
            for name in ("train", "valid")
        },
        src_vocab=str(DATA / "vocabulary.txt"),
        src_vocab_size=VOCABULARY,
        share_vocab=True,
        seed=seed,
        model=NETDATA,
        training=training,
    )

    log, validations = [], []
    step, validate = Trainer._train_step, Trainer.validate

    def timed_step(
        self: Trainer, batches: list, count: int, total: Any, *rest: Any, **kw: Any
    ) -> None:
        step(self, batches, count, total, *rest, **kw)
        log.append(
            {"seconds": time.perf_counter(), "pairs": total.n_sents, "tokens": total.n_tokens}
        )

    def noted_validate(self: Trainer, *arguments: Any, **options: Any) -> Any:
        statistics = validate(self, *arguments, **options)
        validations.append({"step": len(log), "nll": statistics.loss, "pairs": statistics.n_sents})
        print("validation", validations[-1], file=sys.stderr, flush=True)
        return statistics

    Trainer._train_step, Trainer.validate = timed_step, noted_validate
    shutil.rmtree(out, ignore_errors=True)
    train_single.main(config, device_id=-1)
    return {"log": log, "validations": validations}


def reply(model: str, precision: str, searches: list[str]) -> dict[str, Any]:
    """Time eole's inference engine on each of these searches."""
    logging.disable(logging.INFO)
    queries = (DATA / "valid.query").read_text().splitlines()
    return {
        name: time_replies(_answerer(model, precision, search), batched(queries, search))
        for name, search in SEARCHES.items()
        if name in searches
    }


def _answerer(model: str, precision: str, search: Search) -> Callable[[list[str]], None]:
    config = PredictConfig(
        model_path=model,
        src="",
        batch_size=search.batch,
        beam_size=search.beams,
        top_k=1 if search.beams == 1 else 0,
        min_length=REPLY_TOKENS,
        max_length=REPLY_TOKENS,
        max_length_ratio=0,
        compute_dtype="fp32" if precision == "int8" else precision,
    )
    engine = InferenceEnginePY(config)
    if precision == "int8":  # what `compute_dtype: int8` stands for; in 0.6.4 that option crashes
        torch.quantization.quantize_dynamic(engine.predictor.model, inplace=True)

    def answer(queries: list[str]) -> None:
        _, _, replies = engine.infer_list(queries)
        assert {len(best.split()) for best, *_ in replies} == {REPLY_TOKENS}

    return answer


if __name__ == "__main__":
    serve(train, reply)
