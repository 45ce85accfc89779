"""The libraries whose releases the tables cover."""

# Distribution to the package that it installs. Where a message fits several, the earlier one is meant.
PACKAGES = {
    "transformers": "transformers",
    "huggingface_hub": "huggingface_hub",
    "torch": "torch",
    "numpy": "numpy",
    "datasets": "datasets",
    "accelerate": "accelerate",
    "peft": "peft",
    "trl": "trl",
    "diffusers": "diffusers",
    "torchvision": "torchvision",
    "torchaudio": "torchaudio",
    "tokenizers": "tokenizers",
    "timm": "timm",
    "sentence-transformers": "sentence_transformers",
    "pytorch-lightning": "pytorch_lightning",
    "lightning": "lightning",
    "torchmetrics": "torchmetrics",
    "scikit-learn": "sklearn",
    "pandas": "pandas",
    "scipy": "scipy",
    "pillow": "PIL",
    "pydantic": "pydantic",
    "keras": "keras",
    "jax": "jax",
    "flax": "flax",
    "optax": "optax",
    "gymnasium": "gymnasium",
    "matplotlib": "matplotlib",
    "xgboost": "xgboost",
    "pyarrow": "pyarrow",
    "deepspeed": "deepspeed",
    "vllm": "vllm",
    "bitsandbytes": "bitsandbytes",
    "tensorflow": "tensorflow",
    "ray": "ray",
}
DISTRIBUTIONS = {package: distribution for distribution, package in PACKAGES.items()}
# The first releases that were built for NumPy 2.
FOR_NUMPY_2 = {
    "matplotlib": "3.8.4",
    "pandas": "2.2.2",
    "pyarrow": "16.0",
    "scikit-learn": "1.4.2",
    "scipy": "1.13",
    "torch": "2.3",
}
_SPELLINGS = {distribution.replace("_", "-"): distribution for distribution in PACKAGES}


def distribution_name(name: str) -> str:
    """One spelling for each distribution: `Huggingface-Hub` is `huggingface_hub`, and `flash_attn` is `flash-attn`."""
    plain = name.lower().replace("_", "-")
    return _SPELLINGS.get(plain, plain)
