FROM python:3.15-slim

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/dogbot/bin:$PATH
WORKDIR /src
COPY constraints.txt ./
ENV PIP_CONSTRAINT=/src/constraints.txt PIP_BUILD_CONSTRAINT=/src/constraints.txt
RUN python -m venv /opt/dogbot && pip install --upgrade pip

# With `torch`, the image can use a GPU and is 5.5 GB larger.
ARG EXTRAS=

# Dependencies get a layer of their own, which a change to the code leaves as it is.
COPY pyproject.toml ./
RUN python -c "import os, tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; print(*p['dependencies'], *p['optional-dependencies'].get(os.environ['EXTRAS'], []), sep='\n')" > requirements.txt \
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
