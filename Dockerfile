FROM python:3.11-slim
WORKDIR /source
# For PDFs in Chinese, Japanese or Korean that do not embed their fonts.
RUN apt-get update && apt-get install -y --no-install-recommends fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt '.[cluster,postgres,s3,video]' \
    && useradd --create-home --uid 10001 textuality \
    && install -d -o textuality /index
USER textuality
WORKDIR /home/textuality
ENV TEXTUALITY_INDEX=/index
# The first detection compiles the voting, and the image keeps the result.
RUN textuality detect /source/samples/meme.jpg
EXPOSE 8000
CMD ["textuality", "serve", "--create", "--host", "0.0.0.0"]
