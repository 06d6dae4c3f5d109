// Texture and surface references, which CUDA 12 removed, on top of texture and surface objects.
// Written by archfix. Before CUDA 12 this header changes nothing.
//
// A reference is now a __constant__ variable, so it has a copy on the host and one on each GPU.
// The host's copy holds the attributes that the program sets. A GPU's copy holds the object that
// its kernels fetch from. Binding makes an object from the first, and stores it in the second.
//
// Costs: a bind waits for the whole device, so it cannot be part of a graph capture. Binding the
// same linear or pitched memory in the same way again only reads the GPU's copy, like a small
// cudaMemcpy. A fetch costs what it did. To be rid of all this, pass objects to your kernels.
#ifndef TEXTURE_REFERENCES_COMPAT_H
#define TEXTURE_REFERENCES_COMPAT_H

extern "C++" {

#include <cuda_runtime.h>

#if CUDART_VERSION < 12000

#define ARCHFIX_TEXREF
#define ARCHFIX_TEXREF_ARGS(name, ...) (__VA_ARGS__)
#define ARCHFIX_TEXREF_MEMBER(Class, name) name
#define ARCHFIX_TEXREF_UPDATE(name) ((void)0)

#else

#include <limits.h>
#include <string.h>

#ifdef __ELF__
extern "C" __attribute__((weak)) cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(
    size_t*, const cudaChannelFormatDesc*, int);
#endif

// Marks a reference:              ARCHFIX_TEXREF texture<float, 2> image;
#define ARCHFIX_TEXREF __constant__
// Its constructor's arguments:    ... image ARCHFIX_TEXREF_ARGS(image, 1, cudaFilterModeLinear);
#define ARCHFIX_TEXREF_ARGS(name, ...) \
  ; static const int name##_is_set = (name.set(__VA_ARGS__), 0)
// A static member, from C++14:    static texture<T> ARCHFIX_TEXREF_MEMBER(Cache, image);
// The function only carries the type: in a template, nvcc takes such a reference as auto& alone.
#define ARCHFIX_TEXREF_MEMBER(Class, name) \
  archfix_type_of_##name();                \
  static constexpr auto& name =            \
      archfix_texref::member<Class, __LINE__, decltype(archfix_type_of_##name())>
// After an attribute is changed:  image.normalized = 1, ARCHFIX_TEXREF_UPDATE(image);
#define ARCHFIX_TEXREF_UPDATE(name) archfix_texref::update(&(name))

namespace archfix_texref {

// What a reference is bound to on one GPU. It is all zeros at first, and after cudaDeviceReset.
struct Binding {
  unsigned long long object;
  cudaResourceDesc memory;
  cudaTextureDesc sampling;
};

}  // namespace archfix_texref

struct textureReference {
  archfix_texref::Binding binding;  // First, so that it lies at the symbol's own address.
  int normalized;
  cudaTextureFilterMode filterMode;
  cudaTextureAddressMode addressMode[3];
  cudaChannelFormatDesc channelDesc;
  int sRGB;
  unsigned maxAnisotropy;
  cudaTextureFilterMode mipmapFilterMode;
  float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
  int disableTrilinearOptimization;
  cudaTextureReadMode readMode;  // A template argument, which a pointer to this struct would lose.
  mutable bool isBound;
  mutable size_t alignmentOffset;
};

struct surfaceReference {
  archfix_texref::Binding binding;
  cudaChannelFormatDesc channelDesc;
};

#define ARCHFIX_TRY(call)                         \
  do {                                            \
    const cudaError_t status_ = (call);           \
    if (status_ != cudaSuccess) return status_;   \
  } while (0)

namespace archfix_texref {

// Padding is zeroed too, since bindings are compared as bytes.
inline void start(Binding* binding, cudaResourceType kind) {
  memset(binding, 0, sizeof *binding);
  binding->memory.resType = kind;
}

inline cudaError_t read(const void* symbol, Binding* binding) {
  return cudaMemcpyFromSymbol(binding, symbol, sizeof *binding);
}

// Kernels already launched must keep the old object, and later ones, on any stream, must see the
// new one: hence both waits.
inline cudaError_t exchange(const void* symbol, const Binding& old, const Binding& fresh,
                            cudaError_t(CUDARTAPI* destroy)(unsigned long long)) {
  cudaError_t status = cudaDeviceSynchronize();
  if (status == cudaSuccess) status = cudaMemcpyToSymbol(symbol, &fresh, sizeof fresh);
  if (status != cudaSuccess) {
    destroy(fresh.object);
    return status;
  }
  ARCHFIX_TRY(cudaDeviceSynchronize());
  return old.object ? destroy(old.object) : cudaSuccess;
}

// The 256 arrays freed last. A reference could outlive its array, but making an object of it
// crashes. Threads may race here, and at worst lose an entry.
struct FreedArrays {
  const void* volatile arrays[256];
  volatile unsigned char next;

  bool has(const void* array) const {
    for (int i = 0; i < 256; ++i)
      if (arrays[i] == array) return true;
    return false;
  }
  void add(const void* array) {
    if (has(array)) return;
    arrays[next] = array;
    next = next + 1;
  }
  void remove(const void* array) {
    for (int i = 0; i < 256; ++i)
      if (arrays[i] == array) arrays[i] = NULL;
  }
};

inline FreedArrays& freed() {
  static FreedArrays arrays;
  return arrays;
}

// NULL for linear and pitched memory.
inline const void* array_of(const cudaResourceDesc& memory) {
  if (memory.resType == cudaResourceTypeArray) return memory.res.array.array;
  return memory.resType == cudaResourceTypeMipmappedArray ? memory.res.mipmap.mipmap : NULL;
}

inline void take_attributes(Binding* binding, const textureReference* ref) {
  cudaTextureDesc& sampling = binding->sampling;
  sampling.readMode = ref->readMode;
  if (binding->memory.resType == cudaResourceTypeLinear) return;  // It neither filters nor wraps.
  for (int axis = 0; axis < 3; ++axis) sampling.addressMode[axis] = ref->addressMode[axis];
  // Integers cannot be filtered, which a reference did not mind until a kernel read it.
  const bool reads_floats = ref->readMode == cudaReadModeNormalizedFloat ||
                            (ref->channelDesc.f != cudaChannelFormatKindSigned &&
                             ref->channelDesc.f != cudaChannelFormatKindUnsigned);
  sampling.filterMode = reads_floats ? ref->filterMode : cudaFilterModePoint;
  sampling.normalizedCoords = ref->normalized;
  sampling.sRGB = ref->sRGB;
  sampling.maxAnisotropy = ref->maxAnisotropy;
  sampling.mipmapFilterMode = ref->mipmapFilterMode;
  sampling.mipmapLevelBias = ref->mipmapLevelBias;
  sampling.minMipmapLevelClamp = ref->minMipmapLevelClamp;
  sampling.maxMipmapLevelClamp = ref->maxMipmapLevelClamp;
  sampling.disableTrilinearOptimization = ref->disableTrilinearOptimization;
}

inline bool same(const Binding& old, const Binding& fresh) {
  return old.object && !memcmp(&old.memory, &fresh.memory, sizeof old.memory) &&
         !memcmp(&old.sampling, &fresh.sampling, sizeof old.sampling);
}

inline cudaError_t replace(const textureReference* ref, const Binding& old, Binding* fresh) {
  ARCHFIX_TRY(cudaCreateTextureObject(&fresh->object, &fresh->memory, &fresh->sampling, NULL));
  return exchange(ref, old, *fresh, cudaDestroyTextureObject);
}

inline cudaError_t bind(const textureReference* ref, Binding* fresh) {
  Binding old;
  ARCHFIX_TRY(read(ref, &old));
  take_attributes(fresh, ref);
  // A new array may have the address of a freed one, so only plain memory is known by its address.
  const void* array = array_of(fresh->memory);
  if (array) freed().remove(array);
  if (array || !same(old, *fresh)) ARCHFIX_TRY(replace(ref, old, fresh));
  ref->isBound = true;
  return cudaSuccess;
}

// A reference took its attributes at each launch. An object takes them once, so it is made anew.
inline cudaError_t update(const textureReference* ref) {
  if (!ref->isBound) return cudaSuccess;
  Binding old, fresh;
  ARCHFIX_TRY(read(ref, &old));
  const void* array = array_of(old.memory);
  if (array && freed().has(array)) return cudaSuccess;
  memcpy(&fresh, &old, sizeof fresh);
  take_attributes(&fresh, ref);
  return !old.object || same(old, fresh) ? cudaSuccess : replace(ref, old, &fresh);
}

// A macro or a template that sets up references may be given a cudaTextureDesc too.
__host__ __device__ inline cudaError_t update(const void*) { return cudaSuccess; }

inline cudaError_t limit(cudaDeviceAttr which, size_t* value) {
  int device = 0, answer = 0;
  ARCHFIX_TRY(cudaGetDevice(&device));
  ARCHFIX_TRY(cudaDeviceGetAttribute(&answer, which, device));
  *value = answer;
  return cudaSuccess;
}

// An object needs an aligned address. As before, a caller is told how far it was moved back; if it
// does not ask, the address stays, and CUDA refuses it.
inline cudaError_t align(const textureReference* ref, const void* data, size_t* offset,
                         size_t* slack) {
  size_t alignment = 1;
  ARCHFIX_TRY(limit(cudaDevAttrTextureAlignment, &alignment));
  *slack = offset ? *offset = (size_t)data % alignment : 0;
  ref->alignmentOffset = *slack;
  return cudaSuccess;
}

inline cudaError_t most_texels(const cudaChannelFormatDesc* format, size_t* count) {
#ifdef __ELF__
  // The attribute is too low for a new card, but serves a stand-in for the runtime.
  if (!cudaDeviceGetTexture1DLinearMaxWidth)
    return limit(cudaDevAttrMaxTexture1DLinearWidth, count);
#endif
  int device = 0;
  ARCHFIX_TRY(cudaGetDevice(&device));
  return cudaDeviceGetTexture1DLinearMaxWidth(count, format, device);
}

inline size_t texel_bytes(const cudaChannelFormatDesc* format) {
  return (format->x + format->y + format->z + format->w) / 8;
}

}  // namespace archfix_texref

// The C interface.

// A kernel may still be using the object, so it lives until the next bind.
inline cudaError_t cudaUnbindTexture(const textureReference* ref) {
  ref->isBound = false;
  return cudaSuccess;
}

inline cudaError_t cudaBindTexture(size_t* offset, const textureReference* ref, const void* data,
                                   const cudaChannelFormatDesc* format, size_t size = UINT_MAX) {
  size_t slack = 0, most_texels = 0;
  ARCHFIX_TRY(archfix_texref::align(ref, data, offset, &slack));
  if (!data) return cudaUnbindTexture(ref);
  ARCHFIX_TRY(archfix_texref::most_texels(format, &most_texels));
  const size_t least = archfix_texref::texel_bytes(format), most = most_texels * least;
  size = size < most - slack ? size + slack : most;
  archfix_texref::Binding binding;
  archfix_texref::start(&binding, cudaResourceTypeLinear);
  binding.memory.res.linear.devPtr = (char*)data - slack;
  binding.memory.res.linear.desc = *format;
  // A reference took any size, and made it fit.
  binding.memory.res.linear.sizeInBytes = size < least ? least : size;
  return archfix_texref::bind(ref, &binding);
}

inline cudaError_t cudaBindTexture2D(size_t* offset, const textureReference* ref, const void* data,
                                     const cudaChannelFormatDesc* format, size_t width,
                                     size_t height, size_t pitch) {
  size_t slack = 0, step = 1;
  ARCHFIX_TRY(archfix_texref::align(ref, data, offset, &slack));
  // A reference took any pitch for a single row.
  if (height == 1) ARCHFIX_TRY(archfix_texref::limit(cudaDevAttrTexturePitchAlignment, &step));
  archfix_texref::Binding binding;
  archfix_texref::start(&binding, cudaResourceTypePitch2D);
  binding.memory.res.pitch2D.devPtr = (char*)data - slack;
  binding.memory.res.pitch2D.desc = *format;
  binding.memory.res.pitch2D.width = width;
  binding.memory.res.pitch2D.height = height;
  binding.memory.res.pitch2D.pitchInBytes = (pitch + step - 1) / step * step;
  return archfix_texref::bind(ref, &binding);
}

// An array knows its own format, so the next three do not read theirs.
inline cudaError_t cudaBindTextureToArray(const textureReference* ref, cudaArray_const_t array,
                                          const cudaChannelFormatDesc*) {
  archfix_texref::Binding binding;
  archfix_texref::start(&binding, cudaResourceTypeArray);
  binding.memory.res.array.array = (cudaArray_t)array;
  return archfix_texref::bind(ref, &binding);
}

inline cudaError_t cudaBindTextureToMipmappedArray(const textureReference* ref,
                                                   cudaMipmappedArray_const_t array,
                                                   const cudaChannelFormatDesc*) {
  archfix_texref::Binding binding;
  archfix_texref::start(&binding, cudaResourceTypeMipmappedArray);
  binding.memory.res.mipmap.mipmap = (cudaMipmappedArray_t)array;
  return archfix_texref::bind(ref, &binding);
}

inline cudaError_t cudaBindSurfaceToArray(const surfaceReference* ref, cudaArray_const_t array,
                                          const cudaChannelFormatDesc*) {
  archfix_texref::Binding old, fresh;
  ARCHFIX_TRY(archfix_texref::read(ref, &old));
  archfix_texref::start(&fresh, cudaResourceTypeArray);
  fresh.memory.res.array.array = (cudaArray_t)array;
  ARCHFIX_TRY(cudaCreateSurfaceObject(&fresh.object, &fresh.memory));
  return archfix_texref::exchange(ref, old, fresh, cudaDestroySurfaceObject);
}

inline cudaError_t cudaGetTextureAlignmentOffset(size_t* offset, const textureReference* ref) {
  *offset = ref->alignmentOffset;
  return cudaSuccess;
}

inline cudaError_t cudaGetTextureReference(const textureReference** ref, const void* symbol) {
  *ref = (const textureReference*)symbol;
  return cudaSuccess;
}

inline cudaError_t cudaGetSurfaceReference(const surfaceReference** ref, const void* symbol) {
  *ref = (const surfaceReference*)symbol;
  return cudaSuccess;
}

#undef ARCHFIX_TRY

inline cudaError_t archfix_free_array(cudaArray_t array) {
  archfix_texref::freed().add(array);
  return cudaFreeArray(array);
}

inline cudaError_t archfix_free_mipmapped_array(cudaMipmappedArray_t array) {
  archfix_texref::freed().add(array);
  return cudaFreeMipmappedArray(array);
}

#define cudaFreeArray archfix_free_array
#define cudaFreeMipmappedArray archfix_free_mipmapped_array

// The C++ interface: references in place of pointers, and the reference's own format by default.

inline cudaError_t cudaUnbindTexture(const textureReference& ref) {
  return cudaUnbindTexture(&ref);
}

inline cudaError_t cudaBindTexture(size_t* offset, const textureReference& ref, const void* data,
                                   const cudaChannelFormatDesc& format, size_t size = UINT_MAX) {
  return cudaBindTexture(offset, &ref, data, &format, size);
}

inline cudaError_t cudaBindTexture(size_t* offset, const textureReference& ref, const void* data,
                                   size_t size = UINT_MAX) {
  return cudaBindTexture(offset, &ref, data, &ref.channelDesc, size);
}

inline cudaError_t cudaBindTexture2D(size_t* offset, const textureReference& ref, const void* data,
                                     const cudaChannelFormatDesc& format, size_t width,
                                     size_t height, size_t pitch) {
  return cudaBindTexture2D(offset, &ref, data, &format, width, height, pitch);
}

inline cudaError_t cudaBindTexture2D(size_t* offset, const textureReference& ref, const void* data,
                                     size_t width, size_t height, size_t pitch) {
  return cudaBindTexture2D(offset, &ref, data, &ref.channelDesc, width, height, pitch);
}

inline cudaError_t cudaBindTextureToArray(const textureReference& ref, cudaArray_const_t array,
                                          cudaChannelFormatDesc format = cudaChannelFormatDesc()) {
  return cudaBindTextureToArray(&ref, array, &format);
}

inline cudaError_t cudaBindTextureToMipmappedArray(
    const textureReference& ref, cudaMipmappedArray_const_t array,
    cudaChannelFormatDesc format = cudaChannelFormatDesc()) {
  return cudaBindTextureToMipmappedArray(&ref, array, &format);
}

inline cudaError_t cudaBindSurfaceToArray(const surfaceReference& ref, cudaArray_const_t array,
                                          cudaChannelFormatDesc format = cudaChannelFormatDesc()) {
  return cudaBindSurfaceToArray(&ref, array, &format);
}

inline cudaError_t cudaGetTextureAlignmentOffset(size_t* offset, const textureReference& ref) {
  return cudaGetTextureAlignmentOffset(offset, &ref);
}

#ifdef __CUDACC__

// Host code uses the host's copy on purpose. This also hides such uses of your own __constant__
// variables, in the rest of the file.
#pragma nv_diag_suppress 20091, 20092, 20094, 20096

template <class T, int Type = cudaTextureType1D, cudaTextureReadMode Mode = cudaReadModeElementType>
struct texture : textureReference {
  __host__ __device__ texture() {
#ifndef __CUDA_ARCH__  // On the device, a __constant__ variable's constructor must be empty.
    set();
#endif
  }

  void set(int is_normalized = 0, cudaTextureFilterMode filter = cudaFilterModePoint,
           cudaTextureAddressMode address = cudaAddressModeClamp,
           cudaChannelFormatDesc format = cudaCreateChannelDesc<T>()) {
    normalized = is_normalized;
    filterMode = filter;
    addressMode[0] = addressMode[1] = addressMode[2] = address;
    channelDesc = format;
    readMode = Mode;
  }
};

template <class T, int Type = 1>
struct surface : surfaceReference {
  void set(cudaChannelFormatDesc format) { channelDesc = format; }

  // With this, CUDA's own surf2Dread and its kin take a reference.
  __device__ operator cudaSurfaceObject_t() const { return binding.object; }
};

namespace archfix_texref {

#if __cplusplus >= 201402L || defined(_MSC_VER)
// A member cannot be __constant__, so it refers to a variable outside its class.
template <class Class, int Line, class Reference>
__constant__ Reference member;
#endif

// What a fetch returns: the texel, or as many floats if small integers are read as normalised.
template <class T, cudaTextureReadMode>
struct Fetched {
  typedef T type;
};

// What a gather returns: four of the texel's components.
template <class T>
struct Gathered;

#define ARCHFIX_NORMALISED(T, Floats) \
  template <> struct Fetched<T, cudaReadModeNormalizedFloat> { typedef Floats type; };
#define ARCHFIX_GATHERED(T, Four) \
  template <> struct Gathered<T> { typedef Four type; };
#define ARCHFIX_TEXELS(T, vector)                                             \
  ARCHFIX_GATHERED(T, vector##4) ARCHFIX_GATHERED(vector##1, vector##4)       \
  ARCHFIX_GATHERED(vector##2, vector##4) ARCHFIX_GATHERED(vector##4, vector##4)
#define ARCHFIX_SMALL_TEXELS(T, vector)                                       \
  ARCHFIX_TEXELS(T, vector) ARCHFIX_NORMALISED(T, float)                      \
  ARCHFIX_NORMALISED(vector##1, float1) ARCHFIX_NORMALISED(vector##2, float2) \
  ARCHFIX_NORMALISED(vector##4, float4)

ARCHFIX_SMALL_TEXELS(char, char)
ARCHFIX_SMALL_TEXELS(unsigned char, uchar)
ARCHFIX_SMALL_TEXELS(short, short)
ARCHFIX_SMALL_TEXELS(unsigned short, ushort)
ARCHFIX_NORMALISED(signed char, float)
ARCHFIX_GATHERED(signed char, char4)
ARCHFIX_TEXELS(int, int)
ARCHFIX_TEXELS(unsigned, uint)
ARCHFIX_TEXELS(float, float)

#undef ARCHFIX_SMALL_TEXELS
#undef ARCHFIX_TEXELS
#undef ARCHFIX_GATHERED
#undef ARCHFIX_NORMALISED

}  // namespace archfix_texref

// Each fetch from a reference is the fetch of the same name from its object.
#define ARCHFIX_FETCH(fetch, Type)                                                              \
  template <class T, cudaTextureReadMode Mode, class... Where>                                  \
  static __device__ __forceinline__ typename archfix_texref::Fetched<T, Mode>::type fetch(      \
      const texture<T, cudaTextureType##Type, Mode>& ref, Where... where) {                     \
    return fetch<typename archfix_texref::Fetched<T, Mode>::type>(ref.binding.object, where...); \
  }
#define ARCHFIX_FETCHES(Type)         \
  ARCHFIX_FETCH(tex##Type, Type)      \
  ARCHFIX_FETCH(tex##Type##Lod, Type) \
  ARCHFIX_FETCH(tex##Type##Grad, Type)

ARCHFIX_FETCH(tex1Dfetch, 1D)
ARCHFIX_FETCHES(1D)
ARCHFIX_FETCHES(2D)
ARCHFIX_FETCHES(3D)
ARCHFIX_FETCHES(Cubemap)
ARCHFIX_FETCHES(1DLayered)
ARCHFIX_FETCHES(2DLayered)
ARCHFIX_FETCHES(CubemapLayered)

#undef ARCHFIX_FETCHES
#undef ARCHFIX_FETCH

template <class T, cudaTextureReadMode Mode,
          class Four = typename archfix_texref::Gathered<
              typename archfix_texref::Fetched<T, Mode>::type>::type>
static __device__ __forceinline__ Four tex2Dgather(const texture<T, cudaTextureType2D, Mode>& ref,
                                                   float x, float y, int component = 0) {
  return tex2Dgather<Four>(ref.binding.object, x, y, component);
}

#endif  // __CUDACC__
#endif  // CUDART_VERSION

}  // extern "C++"

#endif  // TEXTURE_REFERENCES_COMPAT_H
