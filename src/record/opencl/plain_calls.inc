/* record/opencl/plain_calls.inc: the functions that are only timed, with their parameters' types.
 * Those that return an object have one more parameter, for their status. */
RETURNS_OBJECT(cl_context, clCreateContext, const cl_context_properties *, cl_uint,
               const cl_device_id *, error_callback, void *);
RETURNS_OBJECT(cl_context, clCreateContextFromType, const cl_context_properties *, cl_device_type,
               error_callback, void *);
RETURNS_STATUS(clRetainContext, cl_context);
RETURNS_STATUS(clReleaseContext, cl_context);
RETURNS_STATUS(clGetContextInfo, cl_context, cl_context_info, size_t, void *, size_t *);
RETURNS_STATUS(clRetainMemObject, cl_mem);
RETURNS_STATUS(clReleaseMemObject, cl_mem);
RETURNS_STATUS(clGetSupportedImageFormats, cl_context, cl_mem_flags, cl_mem_object_type, cl_uint,
               cl_image_format *, cl_uint *);
RETURNS_STATUS(clGetMemObjectInfo, cl_mem, cl_mem_info, size_t, void *, size_t *);
RETURNS_STATUS(clGetImageInfo, cl_mem, cl_image_info, size_t, void *, size_t *);
RETURNS_OBJECT(cl_sampler, clCreateSampler, cl_context, cl_bool, cl_addressing_mode,
               cl_filter_mode);
RETURNS_STATUS(clRetainSampler, cl_sampler);
RETURNS_STATUS(clReleaseSampler, cl_sampler);
RETURNS_STATUS(clGetSamplerInfo, cl_sampler, cl_sampler_info, size_t, void *, size_t *);
RETURNS_OBJECT(cl_program, clCreateProgramWithSource, cl_context, cl_uint, const char **,
               const size_t *);
RETURNS_OBJECT(cl_program, clCreateProgramWithBinary, cl_context, cl_uint, const cl_device_id *,
               const size_t *, const unsigned char **, cl_int *);
RETURNS_STATUS(clRetainProgram, cl_program);
RETURNS_STATUS(clReleaseProgram, cl_program);
RETURNS_STATUS(clBuildProgram, cl_program, cl_uint, const cl_device_id *, const char *,
               program_callback, void *);
RETURNS_STATUS(clGetProgramInfo, cl_program, cl_program_info, size_t, void *, size_t *);
RETURNS_STATUS(clGetProgramBuildInfo, cl_program, cl_device_id, cl_program_build_info, size_t,
               void *, size_t *);
RETURNS_STATUS(clRetainKernel, cl_kernel);
RETURNS_STATUS(clReleaseKernel, cl_kernel);
RETURNS_STATUS(clGetKernelInfo, cl_kernel, cl_kernel_info, size_t, void *, size_t *);
RETURNS_STATUS(clGetKernelWorkGroupInfo, cl_kernel, cl_device_id, cl_kernel_work_group_info, size_t,
               void *, size_t *);
RETURNS_STATUS(clRetainEvent, cl_event);
RETURNS_STATUS(clReleaseEvent, cl_event);
RETURNS_STATUS(clFlush, cl_command_queue);
RETURNS_STATUS(clEnqueueMarker, cl_command_queue, cl_event *);
RETURNS_STATUS(clEnqueueWaitForEvents, cl_command_queue, cl_uint, const cl_event *);
RETURNS_STATUS(clEnqueueBarrier, cl_command_queue);
RETURNS_OBJECT(cl_mem, clCreateFromGLBuffer, cl_context, cl_mem_flags, cl_GLuint);
RETURNS_OBJECT(cl_mem, clCreateFromGLTexture2D, cl_context, cl_mem_flags, cl_GLenum, cl_GLint,
               cl_GLuint);
RETURNS_OBJECT(cl_mem, clCreateFromGLTexture3D, cl_context, cl_mem_flags, cl_GLenum, cl_GLint,
               cl_GLuint);
RETURNS_OBJECT(cl_mem, clCreateFromGLRenderbuffer, cl_context, cl_mem_flags, cl_GLuint);
RETURNS_STATUS(clGetGLObjectInfo, cl_mem, cl_gl_object_type *, cl_GLuint *);
RETURNS_STATUS(clGetGLTextureInfo, cl_mem, cl_gl_texture_info, size_t, void *, size_t *);
RETURNS_STATUS(clEnqueueAcquireGLObjects, cl_command_queue, cl_uint, const cl_mem *, cl_uint,
               const cl_event *, cl_event *);
RETURNS_STATUS(clEnqueueReleaseGLObjects, cl_command_queue, cl_uint, const cl_mem *, cl_uint,
               const cl_event *, cl_event *);
RETURNS_STATUS(clGetGLContextInfoKHR, const cl_context_properties *, cl_gl_context_info, size_t,
               void *, size_t *);
RETURNS_STATUS(clSetEventCallback, cl_event, cl_int, event_callback, void *);
RETURNS_STATUS(clSetMemObjectDestructorCallback, cl_mem, memory_callback, void *);
RETURNS_OBJECT(cl_event, clCreateUserEvent, cl_context);
RETURNS_STATUS(clSetUserEventStatus, cl_event, cl_int);
RETURNS_STATUS(clCreateSubDevicesEXT, cl_device_id, const cl_device_partition_property_ext *,
               cl_uint, cl_device_id *, cl_uint *);
RETURNS_STATUS(clRetainDeviceEXT, cl_device_id);
RETURNS_STATUS(clReleaseDeviceEXT, cl_device_id);
RETURNS_OBJECT(cl_event, clCreateEventFromGLsyncKHR, cl_context, cl_GLsync);
RETURNS_STATUS(clRetainDevice, cl_device_id);
RETURNS_STATUS(clReleaseDevice, cl_device_id);
RETURNS_OBJECT(cl_program, clCreateProgramWithBuiltInKernels, cl_context, cl_uint,
               const cl_device_id *, const char *);
RETURNS_STATUS(clCompileProgram, cl_program, cl_uint, const cl_device_id *, const char *, cl_uint,
               const cl_program *, const char **, program_callback, void *);
RETURNS_OBJECT(cl_program, clLinkProgram, cl_context, cl_uint, const cl_device_id *, const char *,
               cl_uint, const cl_program *, program_callback, void *);
RETURNS_STATUS(clUnloadPlatformCompiler, cl_platform_id);
RETURNS_STATUS(clGetKernelArgInfo, cl_kernel, cl_uint, cl_kernel_arg_info, size_t, void *,
               size_t *);
RETURNS_STATUS(clEnqueueMarkerWithWaitList, cl_command_queue, cl_uint, const cl_event *,
               cl_event *);
RETURNS_STATUS(clEnqueueBarrierWithWaitList, cl_command_queue, cl_uint, const cl_event *,
               cl_event *);
RETURNS_OBJECT(cl_mem, clCreateFromGLTexture, cl_context, cl_mem_flags, cl_GLenum, cl_GLint,
               cl_GLuint);
RETURNS_OBJECT(cl_mem, clCreateFromEGLImageKHR, cl_context, CLeglDisplayKHR, CLeglImageKHR,
               cl_mem_flags, const cl_egl_image_properties_khr *);
RETURNS_STATUS(clEnqueueAcquireEGLObjectsKHR, cl_command_queue, cl_uint, const cl_mem *, cl_uint,
               const cl_event *, cl_event *);
RETURNS_STATUS(clEnqueueReleaseEGLObjectsKHR, cl_command_queue, cl_uint, const cl_mem *, cl_uint,
               const cl_event *, cl_event *);
RETURNS_OBJECT(cl_event, clCreateEventFromEGLSyncKHR, cl_context, CLeglSyncKHR, CLeglDisplayKHR);
RETURNS_OBJECT(cl_mem, clCreatePipe, cl_context, cl_mem_flags, cl_uint, cl_uint,
               const cl_pipe_properties *);
RETURNS_STATUS(clGetPipeInfo, cl_mem, cl_pipe_info, size_t, void *, size_t *);
RETURNS_OBJECT(cl_sampler, clCreateSamplerWithProperties, cl_context,
               const cl_sampler_properties *);
RETURNS_STATUS(clSetKernelExecInfo, cl_kernel, cl_kernel_exec_info, size_t, const void *);
RETURNS_STATUS(clGetKernelSubGroupInfoKHR, cl_kernel, cl_device_id, cl_kernel_sub_group_info,
               size_t, const void *, size_t, void *, size_t *);
RETURNS_OBJECT(cl_program, clCreateProgramWithIL, cl_context, const void *, size_t);
RETURNS_STATUS(clGetDeviceAndHostTimer, cl_device_id, cl_ulong *, cl_ulong *);
RETURNS_STATUS(clGetHostTimer, cl_device_id, cl_ulong *);
RETURNS_STATUS(clGetKernelSubGroupInfo, cl_kernel, cl_device_id, cl_kernel_sub_group_info, size_t,
               const void *, size_t, void *, size_t *);
RETURNS_STATUS(clSetDefaultDeviceCommandQueue, cl_context, cl_device_id, cl_command_queue);
RETURNS_STATUS(clSetProgramReleaseCallback, cl_program, program_callback, void *);
RETURNS_STATUS(clSetProgramSpecializationConstant, cl_program, cl_uint, size_t, const void *);
RETURNS_STATUS(clSetContextDestructorCallback, cl_context, context_callback, void *);
