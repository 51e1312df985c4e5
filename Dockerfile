FROM python:3.11-slim-bookworm

# For an NVIDIA GPU: --build-arg TORCH_INDEX=https://download.pytorch.org/whl/cu130
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu

WORKDIR /src
COPY requirements.txt ./
RUN grep -E '^torch(vision)?==' requirements.txt > torch.txt \
    && pip install --no-cache-dir --index-url "$TORCH_INDEX" --requirement torch.txt \
    && pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps . \
    && useradd --uid 1000 --create-home grainlib \
    && install -d --owner grainlib /data

USER 1000
WORKDIR /data
# Downloaded model weights go on the volume too, so that they outlive the container.
ENV GRAINLIB_DATA=/data HF_HOME=/data/downloads
VOLUME /data
EXPOSE 8501
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8501/_stcore/health', timeout=5)"]
CMD ["grainlib", "serve", "--host", "0.0.0.0", "--port", "8501"]
