from tests.support.model_fixtures import (  # noqa: F401
    bert,
    checkpoint_store,
    jsonl_writer,
    mistral,
    store,
    tiny_built_in_weights,
    tiny_weights_directory,
    trainer,
)
