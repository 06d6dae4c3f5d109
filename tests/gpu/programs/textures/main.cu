// Every way to declare, bind and read a reference, as CUDA 11 took it.
#include <initializer_list>

#include "shared.cuh"
#include "support.h"

typedef texture<float, 2> Picture;
#define DECLARE(name) static texture<float> name##_ref

static texture<float4> points, idle;
Picture ramp;
DECLARE(line);
namespace app {
texture<float, cudaTextureType2D> pitched;
}
texture<unsigned char, 2, cudaReadModeNormalizedFloat> grey;
texture<float, 2> edged(false, cudaFilterModePoint, cudaAddressModeBorder);
texture<float, 3> volume;
texture<float, cudaTextureType2DLayered> layers;
texture<float, cudaTextureTypeCubemap> sky;
surface<void, 2> canvas;

template <class T>
struct Cached {
  typedef texture<T, 1> Reference;
  static Reference ref;
  static cudaError_t unbind() { return cudaUnbindTexture(ref); }
};
template <class T>
typename Cached<T>::Reference Cached<T>::ref;

__device__ float middle(Picture picture) { return tex2D(picture, 1.f, .5f); }

__global__ void read_line(float* out, int index) { *out = tex1Dfetch(line_ref, index); }
__global__ void read_point(float* out) { *out = tex1Dfetch(points, 0).z; }
__global__ void read_unit(float* out) { *out = tex1Dfetch(per_unit, 0); }
__global__ void read_ramp(float* out) { *out = middle(ramp); }
__global__ void read_pitched(float* out) { *out = tex2D(app::pitched, 1.25f, .75f); }
__global__ void read_grey(float* out) { *out = tex2D(grey, 1.5f, .5f); }
__global__ void read_edged(float* out) { *out = tex2D(edged, 0, 0) + tex2D(edged, 5, 0); }
__global__ void read_volume(float* out) { *out = tex3D(volume, 1, 0, 1); }
__global__ void read_layer(float* out) { *out = tex2DLayered(layers, 0, 0, 1); }
__global__ void read_sky(float* out) { *out = texCubemap(sky, -1, 0, 0); }
__global__ void read_cached(float* out) { *out = tex1Dfetch(Cached<float>::ref, 0); }
__global__ void paint() { surf2Dwrite(9.f, canvas, 4, 1); }
__global__ void read_canvas(float* out) { *out = surf2Dread<float>(canvas, 4, 1); }

void add_in_other_unit(float* out, float* data);
void release(cudaArray_t array);

void smooth(bool on) {
  if (on)
    ramp.filterMode = cudaFilterModeLinear;
  else
    ramp.filterMode = cudaFilterModePoint;
}

void linear_memory(float* out) {
  const float4 point = {0, 0, 30, 0};
  MUST(cudaBindTexture(0, points, uploaded(&point, 1)));
  MUST(cudaBindTexture(0, idle, uploaded(&point, 1), sizeof point));
  read_point<<<1, 1>>>(out);
  MUST(cudaUnbindTexture(points));
  EXPECT(out, 30);

  const float values[] = {0, 1, 2, 3, 4};
  size_t offset = 0;
  MUST(cudaBindTexture(&offset, line_ref, uploaded(values, 5) + 3, 2 * sizeof(float)));
  read_line<<<1, 1>>>(out, offset / sizeof(float) + 1);
  EXPECT(out, 4);

  MUST(cudaBindTexture(0, Cached<float>::ref, cell(3), sizeof(float)));
  read_cached<<<1, 1>>>(out);
  EXPECT(out, 3);

  MUST(cudaBindTexture(0, per_unit, cell(1), sizeof(float)));
  read_unit<<<1, 1>>>(out);
  add_in_other_unit(out, cell(20));
  EXPECT(out, 21);
}

void pictures(float* out) {
  const float values[] = {0, 8, 2, 4, 5, 6};
  float* data;
  size_t pitch;
  MUST(cudaMallocPitch(&data, &pitch, 8, 2));
  MUST(cudaMemcpy2D(data, pitch, values, 8, 8, 2, cudaMemcpyHostToDevice));
  app::pitched.normalized = true;
  MUST(cudaBindTexture2D(0, app::pitched, data, 2, 2, pitch));
  read_pitched<<<1, 1>>>(out);
  EXPECT(out, 4);  // A reference clamps unless it is told to wrap.

  MUST(cudaBindTextureToArray(ramp, array_of(values, 2, 1)));
  read_ramp<<<1, 1>>>(out);
  EXPECT(out, 8);
  smooth(true);
  read_ramp<<<1, 1>>>(out);
  EXPECT(out, 4);

  const unsigned char bytes[] = {0, 255};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<unsigned char>();
  MUST(cudaBindTextureToArray(&grey, array_of(bytes, 2, 1), &format));
  read_grey<<<1, 1>>>(out);
  EXPECT(out, 1);

  MUST(cudaBindTextureToArray(edged, array_of(values + 1, 2, 1)));
  read_edged<<<1, 1>>>(out);
  EXPECT(out, 8);

  MUST(cudaBindTextureToArray(volume, array_of(values, 2, 1, 2)));
  read_volume<<<1, 1>>>(out);
  EXPECT(out, 4);

  MUST(cudaBindTextureToArray(layers, array_of(values, 2, 1, 2, cudaArrayLayered)));
  read_layer<<<1, 1>>>(out);
  EXPECT(out, 2);

  MUST(cudaBindTextureToArray(sky, array_of(values, 1, 1, 6, cudaArrayCubemap)));
  read_sky<<<1, 1>>>(out);
  EXPECT(out, 8);

  MUST(cudaBindSurfaceToArray(canvas, array_of(values, 2, 2, 0, cudaArraySurfaceLoadStore)));
  paint<<<1, 1>>>();
  read_canvas<<<1, 1>>>(out);
  EXPECT(out, 9);
}

void rebinding(float* out) {
  float *first = cell(1), *second = cell(2), *later = cell();
  cudaStream_t stream;
  MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  MUST(cudaBindTexture(0, line_ref, first, sizeof(float)));
  read_line<<<1, 1, 0, stream>>>(out, 0);
  MUST(cudaBindTexture(0, line_ref, second, sizeof(float)));
  fputs("same memory\n", stderr);
  MUST(cudaUnbindTexture(line_ref));
  MUST(cudaBindTexture(0, line_ref, second, sizeof(float)));
  fputs("bound again\n", stderr);
  read_line<<<1, 1, 0, stream>>>(later, 0);
  EXPECT(out, 1);
  EXPECT(later, 2);
}

#define SHARPEN(picture) picture.filterMode = cudaFilterModePoint

template <class Reference>
void blur(Reference& picture) {
  picture.filterMode = cudaFilterModeLinear;
}

void edges(float* out) {
  const float values[] = {0, 8, 2, 4};
  for (size_t size : {(size_t)0, (size_t)1 << 40}) {
    MUST(cudaBindTexture(0, line_ref, cell(size ? 5 : 6), size));
    read_line<<<1, 1>>>(out, 0);
    EXPECT(out, size ? 5 : 6);
  }

  MUST(cudaBindTexture2D(0, app::pitched, uploaded(values, 4), 3, 1, 3 * sizeof(float)));
  read_pitched<<<1, 1>>>(out);
  EXPECT(out, 2);

  cudaArray_t array = array_of(values, 2, 1);
  MUST(cudaBindTextureToArray(ramp, array));
  SHARPEN(ramp);
  read_ramp<<<1, 1>>>(out);
  EXPECT(out, 8);
  blur(ramp);
  read_ramp<<<1, 1>>>(out);
  EXPECT(out, 4);

  release(array);
  smooth(false);
}

void each_gpu_and_a_reset() {
  int count;
  MUST(cudaGetDeviceCount(&count));
  for (int gpu = 0; gpu < count; ++gpu) {
    MUST(cudaSetDevice(gpu));
    MUST(cudaBindTexture(0, line_ref, cell(gpu + 1), sizeof(float)));
  }
  for (int gpu = 0; gpu < count; ++gpu) {
    MUST(cudaSetDevice(gpu));
    float* out = cell();
    read_line<<<1, 1>>>(out, 0);
    EXPECT(out, gpu + 1);
  }
  MUST(cudaDeviceReset());
  float* out = cell();
  MUST(cudaBindTexture(0, per_unit, cell(7), sizeof(float)));
  MUST(cudaBindTexture(0, line_ref, cell(8), sizeof(float)));
  read_unit<<<1, 1>>>(out);
  EXPECT(out, 7);
}

int main() {
  float* out = cell();
  linear_memory(out);
  pictures(out);
  edges(out);
  rebinding(out);
  each_gpu_and_a_reset();
}
