FROM python:3.15-slim

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/dogbot/bin:$PATH
WORKDIR /src
COPY constraints.txt ./
ENV PIP_CONSTRAINT=/src/constraints.txt PIP_BUILD_CONSTRAINT=/src/constraints.txt
RUN python -m venv /opt/dogbot && pip install --upgrade pip

# The default PyTorch serves both CPU and CUDA. An index of CPU builds makes a far smaller image.
ARG TORCH_INDEX=
RUN if [ -n "$TORCH_INDEX" ]; then pip install --index-url "$TORCH_INDEX" --no-deps torch torchvision; fi

# Dependencies get a layer of their own, which a change to the code leaves as it is.
COPY pyproject.toml ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > requirements.txt \
    && pip install --requirement requirements.txt
COPY . .
RUN pip install --no-deps . && pip check

# A new volume takes its owner from the folder that it covers.
RUN useradd --create-home --uid 10001 dogbot && install -d -o dogbot /data /models
USER 10001
WORKDIR /home/dogbot
ENV DOGBOT_DATA_DIR=/data DOGBOT_CACHE_DIR=/models/dogbot HF_HOME=/models/huggingface

ENTRYPOINT ["dogbot"]
CMD ["run"]
