"""Healthy training under the tools that most jobs use."""

import os
from typing import Any

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import gpu
import job
import training


def as_nodes_of_one_gpu() -> None:
    os.environ.update(LOCAL_RANK="0", NODE_RANK=str(job.RANK))
    training.warm_up(training.new_model())


def compiled() -> None:
    """DistributedDataParallel around torch.compile, which captures graphs as the job runs."""
    os.environ.update(TORCHINDUCTOR_DETERMINISTIC="1", TORCHINDUCTOR_COMPILE_THREADS="1")
    gpu.use()
    model = torch.compile(training.new_model(), mode="reduce-overhead")
    training.warm_up(model)
    gpu.join()
    training.train(DistributedDataParallel(model), job.steps(30), training.new_batch(job.RANK))


def trainer() -> None:
    """A tiny GPT-2 under Transformers' Trainer, with data loaders that it forks."""
    from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

    as_nodes_of_one_gpu()
    config = GPT2Config(vocab_size=256, n_embd=64, n_layer=2, n_head=2)
    config._attn_implementation = "eager"  # the fused kernels are not repeatable
    model = GPT2LMHeadModel(config)
    rows = [{"input_ids": row, "labels": row} for row in torch.randint(256, (512, 32))]
    job.await_turn()
    arguments = TrainingArguments(
        output_dir="trainer",
        max_steps=job.steps(30),
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        dataloader_num_workers=2,
    )
    running = Trainer(model, arguments, train_dataset=rows)
    running.train()
    for entry in running.state.log_history[:-1]:
        job.say_loss(entry["step"], entry["loss"])


def lightning() -> None:
    """The small model under Lightning's DDP strategy."""
    from lightning import LightningModule, Trainer

    class Module(LightningModule):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = training.new_model()

        def training_step(self, batch: torch.Tensor) -> torch.Tensor:
            loss = nn.functional.mse_loss(self.model(batch), batch.roll(1, dims=1))
            self.log("loss", loss, sync_dist=True)
            job.say_loss(self.global_step, loss.item())
            return loss

        def configure_optimizers(self) -> Any:
            return torch.optim.SGD(self.parameters(), lr=0.5)

    as_nodes_of_one_gpu()
    batches = torch.utils.data.DataLoader(torch.randn(1024, training.WIDTH), batch_size=8)
    job.await_turn()
    Trainer(
        devices=1,
        num_nodes=job.SIZE,
        strategy="ddp",
        max_steps=job.steps(30),
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
    ).fit(Module(), batches)
