// A stand-in for libcudart: it logs calls (STANDIN_LOG=1), models two GPUs, and interprets the PTX
// that nvcc embedded. Kernels run as late as CUDA allows, so that ordering faults show.
// Threads run one after another: no shared memory, barriers, warp operations or calls.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>
using std::string;
using std::vector;
using u64 = uint64_t;
#define LOG(...) (getenv("STANDIN_LOG") ? fprintf(stderr, __VA_ARGS__), fputc('\n', stderr) : 0)

[[noreturn]] static void die(const string& why) {
  fprintf(stderr, "stand-in: %s\n", why.c_str());
  _Exit(3);
}

struct cudaArray {
  cudaChannelFormatDesc format;
  size_t w, h, d;
  vector<char> data;
};

struct CUstream_st {
  bool nonBlocking;
};

struct View {
  cudaResourceDesc memory;
  cudaTextureDesc how;
  int device;
};

struct Module {
  string ptx;
  std::map<string, vector<char>> globals[2];
};

struct Entity {
  Module* module;
  string name;
  size_t size;
  bool scaled;
};

struct Launch {
  Entity kernel;
  dim3 grid, block;
  cudaStream_t stream;
  int device;
  std::map<string, vector<char>> params;
  std::map<string, View> references;
};

struct State {
  std::map<const void*, Entity> known;
  std::map<const void*, View> bound[2];
  std::map<u64, View> objects[2];
  vector<Launch> queue;
  int device = 0;
  dim3 grid, block;
  cudaStream_t stream = 0;
  u64 next[2] = {0, 0};  // Handles repeat across GPUs and after a reset.
};

static State& state() {
  static auto* s = new State;
  return *s;
}

#define S state()

static size_t texelBytes(cudaChannelFormatDesc f) { return (f.x + f.y + f.z + f.w) / 8; }

static float toFloat(u64 v) {
  float f;
  memcpy(&f, &v, 4);
  return f;
}

static u64 toBits(float f) {
  uint32_t v;
  memcpy(&v, &f, 4);
  return v;
}

static char* global(Module* m, int device, const string& name) {
  for (auto& [_, e] : S.known)
    if (e.module == m && e.name == name && e.size) {
      auto& bytes = m->globals[device][name];
      bytes.resize(e.size);
      return bytes.data();
    }
  return nullptr;
}

struct Image {
  char* data;
  cudaChannelFormatDesc format;
  long size[3];
  size_t pitch;
};

static Image image(const View& v) {
  auto& r = v.memory.res;
  if (v.memory.resType == cudaResourceTypeLinear)
    return {(char*)r.linear.devPtr,
            r.linear.desc,
            {long(r.linear.sizeInBytes / texelBytes(r.linear.desc)), 1, 1},
            0};
  if (v.memory.resType == cudaResourceTypePitch2D)
    return {(char*)r.pitch2D.devPtr,
            r.pitch2D.desc,
            {long(r.pitch2D.width), long(r.pitch2D.height), 1},
            r.pitch2D.pitchInBytes};
  auto* a = r.array.array;
  return {a->data.data(),
          a->format,
          {long(a->w), long(a->h), long(a->d)},
          a->w * texelBytes(a->format)};
}

static u64 texel(const View& v, const Image& im, const long* where, int dims, int channel) {
  long at[3] = {where[0], where[1], where[2]};
  for (int i = 0; i < dims; ++i) {
    auto mode =
        v.memory.resType == cudaResourceTypeLinear ? cudaAddressModeBorder : v.how.addressMode[i];
    long n = im.size[i];
    if (mode == cudaAddressModeBorder) {
      if (at[i] < 0 || at[i] >= n) return 0;
    } else if (mode == cudaAddressModeWrap && v.how.normalizedCoords)
      at[i] = (at[i] % n + n) % n;
    else
      at[i] = std::clamp(at[i], 0L, n - 1);
  }
  size_t width = im.format.x / 8;
  u64 raw = 0;
  if (channel * width >= texelBytes(im.format)) return 0;
  memcpy(&raw,
         im.data + (at[2] * im.size[1] + at[1]) * im.pitch + at[0] * texelBytes(im.format) +
             channel * width,
         width);
  return v.how.readMode == cudaReadModeNormalizedFloat
             ? toBits(raw / float((1ull << im.format.x) - 1))
             : raw;
}

static u64 sample(const View& v, const float* x, int dims, long layer, int channel) {
  Image im = image(v);
  bool blend = v.how.filterMode == cudaFilterModeLinear;
  long low[3] = {0, 0, layer};
  float part[3] = {};
  for (int i = 0; i < dims; ++i) {
    float c = x[i] * (v.how.normalizedCoords ? im.size[i] : 1) - (blend ? .5f : 0);
    low[i] = floorf(c);
    part[i] = c - low[i];
  }
  if (!blend) return texel(v, im, low, dims, channel);
  float sum = 0;
  for (int corner = 0; corner < 1 << dims; ++corner) {
    long at[3] = {low[0], low[1], low[2]};
    float weight = 1;
    for (int i = 0; i < dims; ++i) {
      at[i] += corner >> i & 1;
      weight *= corner >> i & 1 ? part[i] : 1 - part[i];
    }
    sum += weight * toFloat(texel(v, im, at, dims, channel));
  }
  return toBits(sum);
}

static vector<string> split(const string& text, const char* marks) {
  vector<string> words;
  for (size_t a = 0; (a = text.find_first_not_of(marks, a)) != string::npos;) {
    size_t b = std::min(text.find_first_of(marks, a), text.size());
    words.push_back(text.substr(a, b - a));
    a = b;
  }
  return words;
}

static void runThread(Launch& l, const vector<vector<string>>& code, std::map<string, u64> reg) {
  auto value = [&](const string& w) -> u64 {
    if (w[0] == '%') return reg[w];
    if (w.rfind("0f", 0) == 0) return strtoull(w.c_str() + 2, 0, 16);
    if (isdigit(w[0]) || w[0] == '-') return strtoll(w.c_str(), 0, 0);
    if (l.params.count(w)) return (u64)l.params[w].data();
    if (l.references.count(w)) return (u64)&l.references[w];
    if (char* g = global(l.kernel.module, l.device, w)) return (u64)g;
    die("unknown or unbound name " + w);
  };
  auto address = [&](const string& w) {
    auto p = split(w, "+");
    return (char*)(value(p[0]) + (p.size() > 1 ? value(p[1]) : 0));
  };
  auto view = [&](const string& w) -> View& {
    u64 handle = value(w);
    for (auto& [_, v] : l.references)
      if (handle == (u64)&v) return v;
    if (!S.objects[l.device].count(handle))
      die("the kernel used an object that does not exist on its GPU");
    return S.objects[l.device][handle];
  };
  for (size_t pc = 0; pc < code.size(); ++pc) {
    vector<string> w = code[pc];
    if (w[0][0] == '@') {
      bool no = w[0][1] == '!';
      if (!!reg[w[0].substr(1 + no)] == no) continue;
      w.erase(w.begin());
    }
    if (w[0][0] == '.' || w[0].back() == ':') continue;
    auto part = split(w[0], ".");
    const string &op = part[0], &type = part.back();
    auto has = [&](const char* p) { return std::count(part.begin(), part.end(), p) > 0; };
    int bits = atoi(type.c_str() + 1), lanes = has("v4") ? 4 : has("v2") ? 2 : 1;
    bool real = type == "f32";
    auto fit = [&](u64 v) -> int64_t {
      int s = 64 - bits;
      return !bits ? v : type[0] == 's' ? int64_t(v << s) >> s : v << s >> s;
    };
    auto n = [&](int i) { return fit(value(w[i])); };
    auto f = [&](int i) { return toFloat(value(w[i])); };
    if (op == "ret")
      return;
    else if (op == "bra") {
      for (pc = 0; code[pc][0] != w[1] + ":"; ++pc) {
      }
    } else if (op == "ld")
      for (int i = 0; i < lanes; ++i) {
        u64 v = 0;
        memcpy(&v, address(w[lanes + 1]) + i * bits / 8, bits / 8);
        reg[w[1 + i]] = fit(v);
      }
    else if (op == "st")
      for (int i = 0; i < lanes; ++i) {
        u64 v = value(w[2 + i]);
        memcpy(address(w[1]) + i * bits / 8, &v, bits / 8);
      }
    else if ((op == "mov" && w.size() == 3) || op == "cvta")
      reg[w[1]] = value(w[2]);
    else if (op == "cvt") {
      bool toReal = part[part.size() - 2] == "f32";
      reg[w[1]] = toReal ? toBits(real ? f(2) : n(2)) : real ? int64_t(f(2)) : n(2);
    } else if (op == "add")
      reg[w[1]] = real ? toBits(f(2) + f(3)) : n(2) + n(3);
    else if (op == "sub")
      reg[w[1]] = real ? toBits(f(2) - f(3)) : n(2) - n(3);
    else if (op == "mul" && !has("hi"))
      reg[w[1]] = real ? toBits(f(2) * f(3)) : n(2) * n(3);
    else if (op == "mad" && has("lo"))
      reg[w[1]] = n(2) * n(3) + n(4);
    else if (op == "fma" && real)
      reg[w[1]] = toBits(fmaf(f(2), f(3), f(4)));
    else if (op == "shl")
      reg[w[1]] = n(2) << value(w[3]);
    else if (op == "shr")
      reg[w[1]] = type[0] == 's' ? n(2) >> value(w[3]) : u64(n(2)) >> value(w[3]);
    else if (op == "and")
      reg[w[1]] = n(2) & n(3);
    else if (op == "or")
      reg[w[1]] = n(2) | n(3);
    else if (op == "setp" && !real) {
      int64_t a = n(2), b = n(3);
      reg[w[1]] = has("eq")   ? a == b
                  : has("ne") ? a != b
                  : has("lt") ? a < b
                  : has("le") ? a <= b
                  : has("gt") ? a > b
                              : a >= b;
    } else if (op == "tex" && part[1] == "cube") {
      // The middle of the face that the longest axis points to.
      float x[3] = {f(6), f(7), f(8)}, middle[2] = {};
      int axis = std::max_element(x, x + 3, [](float a, float b) { return fabsf(a) < fabsf(b); }) - x;
      u64 out = sample(view(w[5]), middle, 2, 2 * axis + (x[axis] < 0), 0);
      reg[w[1]] = out;
    } else if (op == "tex" && isdigit(part[1][part[1][0] == 'a'])) {
      bool layered = part[1][0] == 'a';
      int dims = part[1][layered] - '0';
      View& v = view(w[5]);
      u64 out[4];
      float x[3];
      for (int i = 0; i < dims; ++i) x[i] = f(6 + layered + i);
      long index[3] = {n(6), 0, 0};
      for (int c = 0; c < 4; ++c)
        out[c] = real ? sample(v, x, dims, layered ? int(value(w[6])) : 0, c)
                      : texel(v, image(v), index, 1, c);
      for (int c = 0; c < 4; ++c) reg[w[1 + c]] = out[c];
    } else if ((op == "sust" || op == "suld") && has("2d") && has("b32")) {
      int at = op == "sust" ? 1 : 2;
      Image im = image(view(w[at]));
      char* p = im.data + int(value(w[at + 2])) * im.pitch + int(value(w[at + 1]));
      u64 v = op == "sust" ? value(w[4]) : 0;
      if (op == "sust")
        memcpy(p, &v, 4);
      else {
        memcpy(&v, p, 4);
        reg[w[1]] = v;
      }
    } else
      die("unsupported instruction " + w[0]);
  }
}

static void run(Launch& l) {
  const string& ptx = l.kernel.module->ptx;
  size_t start = ptx.find('{', ptx.find(".entry " + l.kernel.name + "("));
  vector<vector<string>> code;
  for (auto& line : split(ptx.substr(start, ptx.find(".entry ", start) - start), "\n;"))
    if (auto w = split(line.substr(0, line.find("//")), " \t,[]{}"); !w.empty()) code.push_back(w);
  if (l.grid.y * l.grid.z * l.block.y * l.block.z != 1) die("only 1D launches are supported");
  for (u64 b = 0; b < l.grid.x; ++b)
    for (u64 t = 0; t < l.block.x; ++t)
      runThread(l, code,
                {{"%ctaid.x", b}, {"%tid.x", t}, {"%ntid.x", l.block.x}, {"%nctaid.x", l.grid.x}});
}

static cudaError_t drain(bool all, cudaStream_t also = 0) {
  vector<Launch> later;
  for (auto& l : S.queue)
    if (l.device == S.device && (all || !l.stream || !l.stream->nonBlocking || l.stream == also))
      run(l);
    else
      later.push_back(l);
  S.queue = later;
  return cudaSuccess;
}

static cudaError_t launch(const void* kernel, dim3 grid, dim3 block, void** args,
                          cudaStream_t stream) {
  Launch l{S.known.at(kernel), grid, block, stream, S.device};
  LOG("launch %s", l.kernel.name.c_str());
  const string& ptx = l.kernel.module->ptx;
  size_t open = ptx.find('(', ptx.find(".entry " + l.kernel.name + "("));
  for (auto& param : split(ptx.substr(open + 1, ptx.find(')', open) - open - 1), ",")) {
    auto w = split(param, " \t\n[]");
    if (w.empty()) continue;
    bool array = param.find('[') != string::npos;
    char* p = (char*)*args++;
    l.params[w[w.size() - 1 - array]].assign(
        p, p + (array ? atoi(w.back().c_str()) : atoi(w[1].c_str() + 2) / 8));
  }
#if CUDART_VERSION < \
    12000  // ASSUMED: a launch takes the bindings and the attributes as they are then.
  for (auto [symbol, v] : S.bound[S.device])
    if (S.known[symbol].module == l.kernel.module) {
      if (v.device >= 0) {
        auto* t = (const textureReference*)symbol;
        std::copy_n(t->addressMode, 3, v.how.addressMode);
        v.how.filterMode = t->filterMode;
        v.how.normalizedCoords = t->normalized;
        v.how.readMode =
            S.known[symbol].scaled ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
      }
      l.references[S.known[symbol].name] = v;
    }
#endif
  S.queue.push_back(l);
  return cudaSuccess;
}

static cudaError_t create(unsigned long long* handle, const cudaResourceDesc* m,
                          const cudaTextureDesc* how) {
  if ((m->resType == cudaResourceTypeLinear || m->resType == cudaResourceTypePitch2D) &&
      (u64)m->res.linear.devPtr % 512)
    return cudaErrorInvalidValue;
  if (m->resType == cudaResourceTypeArray && m->res.array.array->data.empty()) abort();
  S.objects[S.device][*handle = ++S.next[S.device]] = {*m, how ? *how : cudaTextureDesc{},
                                                       S.device};
  LOG("create %llu: gpu %d resource %d", *handle, S.device, m->resType);
  return cudaSuccess;
}

static cudaError_t destroy(u64 handle) {
  LOG("destroy %lu", handle);
  return S.objects[S.device].erase(handle) ? cudaSuccess : cudaErrorInvalidValue;
}

static char* symbolBytes(const void* s) {
  auto e = S.known.find(s);
  return e == S.known.end() ? nullptr : global(e->second.module, S.device, e->second.name);
}

#define OK return cudaSuccess

extern "C" {
void** __cudaRegisterFatBinary(void* wrapper) {
  const char* fat = ((const char**)wrapper)[1];
  auto* ptx = (const char*)memmem(fat, 16 + *(const u64*)(fat + 8), ".version", 8);
  if (!ptx) die("no plain PTX: build with -arch=compute_75 and no compression");
  return (void**)new Module{ptx};
}

void __cudaRegisterFatBinaryEnd(void**) {}

void __cudaUnregisterFatBinary(void**) {}

char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void** m, const char* host, char*, const char* name, int, void*, void*,
                            void*, void*, int*) {
  S.known[host] = {(Module*)m, name};
}

void __cudaRegisterVar(void** m, char* host, char*, const char* name, int, size_t size, int, int) {
  S.known[host] = {(Module*)m, name, size};
}

unsigned __cudaPushCallConfiguration(dim3 g, dim3 b, size_t, cudaStream_t s) {
  S.grid = g;
  S.block = b;
  S.stream = s;
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* g, dim3* b, size_t* shared, void* s) {
  *g = S.grid;
  *b = S.block;
  *shared = 0;
  *(cudaStream_t*)s = S.stream;
  OK;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* host) {
  *kernel = host;
  OK;
}

cudaError_t __cudaLaunchKernel(const void* k, dim3 g, dim3 b, void** args, size_t, cudaStream_t s) {
  return launch(k, g, b, args, s);
}

cudaError_t cudaLaunchKernel(const void* k, dim3 g, dim3 b, void** args, size_t, cudaStream_t s) {
  return launch(k, g, b, args, s);
}

cudaError_t cudaGetDeviceCount(int* n) {
  *n = 2;
  OK;
}

cudaError_t cudaGetDevice(int* d) {
  *d = S.device;
  OK;
}

cudaError_t cudaSetDevice(int d) {
  S.device = d;
  OK;
}

cudaError_t cudaDeviceGetAttribute(int* v, cudaDeviceAttr a, int) {
  *v = a == cudaDevAttrTextureAlignment ? 512 : 32;
  OK;
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t* most, const cudaChannelFormatDesc*, int) {
  *most = 1 << 28;
  OK;
}

cudaError_t cudaDeviceSynchronize() {
  LOG("synchronize");
  return drain(true);
}

cudaError_t cudaDeviceReset() {
  S.objects[S.device].clear();
  S.bound[S.device].clear();
  S.next[S.device] = 0;
  for (auto& [_, e] : S.known) e.module->globals[S.device].clear();
  OK;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* s, unsigned flags) {
  *s = new CUstream_st{flags == cudaStreamNonBlocking};
  OK;
}

cudaError_t cudaStreamSynchronize(cudaStream_t s) { return drain(false, s); }

cudaError_t cudaMalloc(void** p, size_t n) {
  *p = aligned_alloc(512, (n + 511) / 512 * 512);
  OK;
}

cudaError_t cudaMallocPitch(void** p, size_t* pitch, size_t w, size_t h) {
  *pitch = (w + 511) / 512 * 512;
  return cudaMalloc(p, *pitch * h);
}

cudaError_t cudaFree(void* p) {
  drain(true);
  free(p);
  OK;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t n, cudaMemcpyKind) {
  drain(false);
  memcpy(to, from, n);
  OK;
}

cudaError_t cudaMemcpy2D(void* to, size_t tp, const void* from, size_t fp, size_t w, size_t h,
                         cudaMemcpyKind k) {
  for (size_t y = 0; y < h; ++y) cudaMemcpy((char*)to + y * tp, (const char*)from + y * fp, w, k);
  OK;
}

const char* cudaGetErrorString(cudaError_t e) {
  return e == cudaErrorInvalidSymbol ? "invalid device symbol" : e ? "error" : "no error";
}

cudaError_t cudaMemcpyToSymbol(const void* s, const void* from, size_t n, size_t at,
                               cudaMemcpyKind k) {
  LOG("to symbol");
  return symbolBytes(s) ? cudaMemcpy(symbolBytes(s) + at, from, n, k) : cudaErrorInvalidSymbol;
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* s, size_t n, size_t at, cudaMemcpyKind k) {
  LOG("from symbol");
  return symbolBytes(s) ? cudaMemcpy(to, symbolBytes(s) + at, n, k) : cudaErrorInvalidSymbol;
}

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind f) {
  return {x, y, z, w, f};
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* f, cudaArray_const_t a) {
  *f = a->format;
  OK;
}

cudaError_t cudaMalloc3DArray(cudaArray_t* a, const cudaChannelFormatDesc* f, cudaExtent e,
                              unsigned) {
  *a = new cudaArray{*f, e.width, std::max<size_t>(e.height, 1), std::max<size_t>(e.depth, 1)};
  (*a)->data.resize((*a)->w * (*a)->h * (*a)->d * texelBytes(*f));
  OK;
}

// It stays in memory, so that `create` can tell.
cudaError_t cudaFreeArray(cudaArray_t a) {
  a->data.clear();
  OK;
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* p) {
  return cudaMemcpy(p->dstArray->data.data(), p->srcPtr.ptr, p->dstArray->data.size(), p->kind);
}  // Whole, dense arrays.

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* h, const cudaResourceDesc* m,
                                    const cudaTextureDesc* how, const cudaResourceViewDesc*) {
  return create(h, m, how);
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* h, const cudaResourceDesc* m) {
  return create(h, m, nullptr);
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t h) { return destroy(h); }

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t h) { return destroy(h); }

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* m, cudaTextureObject_t h) {
  *m = S.objects[S.device].at(h).memory;
  OK;
}
#if CUDART_VERSION < 12000
void __cudaRegisterTexture(void** m, const void* host, const char* name, const char*, int,
                           int scaled, int) {
  S.known[host] = {(Module*)m, name, 0, !!scaled};
}

void __cudaRegisterSurface(void** m, const void* host, const char* name, const char*, int, int) {
  S.known[host] = {(Module*)m, name};
}

cudaError_t cudaBindTexture(size_t* offset, const textureReference* t, const void* p,
                            const cudaChannelFormatDesc* f, size_t n) {
  size_t slack = (u64)p % 512;
  if (offset)
    *offset = slack;
  else if (slack)
    return cudaErrorInvalidValue;
  View v{};
  v.memory.resType = cudaResourceTypeLinear;
  v.memory.res.linear = {(char*)p - slack, *f, n + slack};
  S.bound[S.device][t] = v;
  OK;
}

cudaError_t cudaBindTexture2D(size_t* offset, const textureReference* t, const void* p,
                              const cudaChannelFormatDesc* f, size_t w, size_t h, size_t pitch) {
  if (offset) *offset = 0;
  View v{};
  v.memory.resType = cudaResourceTypePitch2D;
  v.memory.res.pitch2D = {(void*)p, *f, w, h, pitch};
  S.bound[S.device][t] = v;
  OK;
}

cudaError_t cudaBindTextureToArray(const textureReference* t, cudaArray_const_t a,
                                   const cudaChannelFormatDesc*) {
  View v{};
  v.memory.res.array.array = (cudaArray_t)a;
  S.bound[S.device][t] = v;
  OK;
}

cudaError_t cudaBindSurfaceToArray(const surfaceReference* s, cudaArray_const_t a,
                                   const cudaChannelFormatDesc*) {
  View v{};
  v.device = -1;
  v.memory.res.array.array = (cudaArray_t)a;
  S.bound[S.device][s] = v;
  OK;
}

cudaError_t cudaUnbindTexture(const textureReference* t) {
  S.bound[S.device].erase(t);
  OK;
}
#endif
}
