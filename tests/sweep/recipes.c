#include "recipes.h"

#include <stddef.h>

#define TOKENIZER "'corpus/tokenizer/good-bytes'"
#define ADAPTED_MODULE "(am = module; module_add_lora(am, [], NULL); am)"
#define STATEFUL_PLAN \
    "plan_from_model(model_load('corpus/exported/good-writes'), [f32[2, 4], f32[2, 4]], NULL)"

const char usual_settings[] =
    "<dtype>=TCH_FLOAT32 <tag>=TCH_TAG_MEAN <ints>=[2, 2] "
    "<variant_kind>=TCH_VARIANT_CONV2D_PADDING "
    "<subscripts>=[{kind=TCH_SUBSCRIPT_SLICE, stop=2, step=1}, {kind=TCH_SUBSCRIPT_PICK, "
    "tensor=i64[2]}] "
    "<tensors>=[tensor, tensor] <types>=[type_int()] <tensors>parameters=[trained] "
    "<tensors>out=[f32[0], f32[0]] "
    "<int64_t>dim,<scalar>dim,<int64_t>dim0,axis,ch_axis,dimension,group,<int64_t>index,<int64_t>"
    "mode,"
    "interpolation_mode,<int64_t>padding_mode,<int64_t>start,<scalar>start,<int64_t>low,<int64_t>"
    "from,"
    "quant_min,blank,axis0,<int64_t>source,<int64_t>offset,position=0 "
    "<int64_t>dim1,<int64_t>dim2,groups,num_layers,axis1=1 <ints>dim,<ints>dims=[0] "
    "<int64_t>in,<int64_t>out,in1,in2,<int64_t>input_size,hidden_size,features,channels,d_model,"
    "embed_dim=4 "
    "device='cpu' reduce='sum' rounding_mode='floor' path='saved.pt' quant_max=255 "
    "context=NULL handle,<void>a,<void>b,old,<void>replacement=tensor part=module "
    "<tensor>out,out0,out1,out2,out3,out4,<tensor>result,<tensor>output=f32[0] "
    "<tensor>index=i64[4] mask,condition=bool[4, 4] "
    "<tensor>indices=i64[4, 4] info=i32[0] <tensor>pivots,LU_pivots=i32[4]{1, 2, 3, 4} "
    "<scalar>pin_memory=None <scalar>train,<scalar>stable=true divisor_override=2 "
    "<nn_transformer_layer_options>={dim_feedforward=8} "
    "<nn_transformer_options>={dim_feedforward=8, num_encoder_layers=1, num_decoder_layers=1}";

const char *const variations[] = {
    "",
    "<tensor>out,<tensor>indices,<tensor>min_indices=i64[0]",
    "<tensor>indices,<tensor>min_indices,counts=i64[0] <tensor>pivots=i32[0]",
    "<tensor>out=bool[0]",
    "<tensor>out=c64[0]",
    "out1,out2,out3=i64[0]",
    "plain",
    NULL,
};

#define WINDOW(one, two) \
    "kernel_size,kernel=" two " stride,dilation=" one " <ints>padding=" one " <ints>=" two " "
#define LINE "self,input=f32[2, 4, 6] " WINDOW("[1]", "[2]")
#define PLANE "self,input=f32[2, 4, 6, 6] " WINDOW("[1, 1]", "[2, 2]")
#define SPACE "self,input=f32[1, 4, 4, 4, 4] " WINDOW("[1, 1, 1]", "[2, 2, 2]")
#define CHANNELS "input,self=f32[2, 4, 3, 3] weight,bias,running_mean,running_var,mean,var=f32[4] "
#define SOLVED                                                                                    \
    "A,self,input,LU,LD,LU_data,L,input2=f32[4, 4]{4, 1, 0, 0, 1, 4, 1, 0, 0, 1, 4, 1, 0, 0, 1, " \
    "4} "
#define GATES(rows)                                                                              \
    "params=[f32[" rows ", 4], f32[" rows ", 3], f32[" rows "], f32[" rows "]] has_biases=true " \
    "input=f32[5, 2, 4] data=f32[3, 4] batch_sizes=i64[2]{2, 1} <tensor>hx=f32[1, 2, 3] "        \
    "<tensors>hx=[f32[1, 2, 3], f32[1, 2, 3]]"
#define CELL(rows)                                                                           \
    "input=f32[2, 4] <tensor>hx=f32[2, 3] <tensors>hx=[f32[2, 3], f32[2, 3]] w_ih=f32[" rows \
    ", 4] "                                                                                  \
    "w_hh=f32[" rows ", 3] b_ih,b_hh=f32[" rows "]"
#define COMPRESSED                                                  \
    "crow_indices,ccol_indices,compressed_indices=i64[3]{0, 1, 2} " \
    "col_indices,row_indices,plain_indices=i64[2] "
#define SCHEMA "schema='f(Any self) -> Any' "

const recipe recipes[] = {
    /* Convolution, pooling and resampling. */
    {"conv_transpose1d*", LINE "weight=f32[4, 2, 2] bias=f32[2] output_padding=[0]"},
    {"*conv_transpose2d*", PLANE "weight=f32[4, 2, 2, 2] bias=f32[2] output_padding=[0, 0]"},
    {"*conv_transpose3d*", SPACE "weight=f32[4, 2, 2, 2, 2] bias=f32[2] output_padding=[0, 0, 0]"},
    {"*conv1d*", LINE "weight=f32[2, 4, 2] bias=f32[2] <char>padding='same'"},
    {"*conv2d* slow_conv_dilated2d* convolution convolution_out mkldnn_convolution*",
     PLANE "weight=f32[2, 4, 2, 2] bias=f32[2] <char>padding='same' output_padding=[0, 0]"},
    {"*conv3d* slow_conv_dilated3d*",
     SPACE "weight=f32[2, 4, 2, 2, 2] bias=f32[2] <char>padding='same'"},
    {"conv_tbc*", "self=f32[5, 2, 4] weight=f32[3, 4, 2] bias=f32[2]"},
    {"mkldnn_*2d*", "self=to_mkldnn(image) " PLANE},
    {"mkldnn_*3d*", "self=to_mkldnn(volume) " SPACE},
    {"mkldnn_linear*", "self,weight=to_mkldnn(tensor)"},
    {"quantized_max_pool1d*", "self=quantize_per_tensor(f32[2, 4, 6], 0.1, 2, TCH_QUINT8) " LINE},
    {"quantized_max_pool2d*", "self=quantize_per_tensor(image, 0.1, 2, TCH_QUINT8) " PLANE},
    {"quantized_max_pool3d*", "self=quantize_per_tensor(volume, 0.1, 2, TCH_QUINT8) " SPACE},
    {"*fractional_max_pool2d*", PLANE "random_samples=f32[2, 4, 2] output_ratio=None"},
    {"*fractional_max_pool3d*", SPACE "random_samples=f32[1, 4, 3] output_ratio=None"},
    {"*max_unpool1d*", LINE "indices=i64[2, 4, 6] output_size=None"},
    {"functional_max_unpool2d*", PLANE "indices=i64[2, 4, 6, 6] output_size=None"},
    {"functional_max_unpool3d*", SPACE "indices=i64[1, 4, 4, 4, 4] output_size=None"},
    {"max_unpool2d*", PLANE "indices=i64[2, 4, 6, 6]"},
    {"max_unpool3d*", SPACE "indices=i64[1, 4, 4, 4, 4]"},
    {"*_pad1d*", "<ints>padding=[1, 1] " LINE},
    {"*_pad2d*", "<ints>padding=[1, 1, 1, 1] " PLANE},
    {"*_pad3d*", "<ints>padding=[1, 1, 1, 1, 1, 1] " SPACE},
    {"upsample_*", "scale_factors=None " LINE},
    {"upsample_*", "scale_factors=None " PLANE},
    {"upsample_*", "scale_factors=None " SPACE},
    {"*pool1d* nn_conv*1d", LINE},
    {"*pool2d* im2col* *shuffle* pixel_un* local_response_norm", PLANE},
    {"*pool3d* nn_conv*3d", SPACE},
    {"col2im*", "self=f32[1, 4, 4] output_size=[3, 3] <ints>padding=[0, 0] " PLANE},
    {"interpolate* nn_upsample*", PLANE "mode=TCH_TAG_BILINEAR scale_factor=None"},
    {"functional_pad", "mode=TCH_TAG_CONSTANT"},
    {"grid_sample*",
     PLANE "grid=f32[2, 3, 3, 2] <tag>mode=TCH_TAG_BILINEAR <tag>padding_mode=TCH_TAG_ZEROS"},
    {"grid_sampler_3d*", SPACE "grid=f32[1, 2, 2, 2, 3]"},
    {"affine_grid*", "theta=f32[2, 2, 3] size=[2, 1, 4, 4]"},
    {"dropout2d", PLANE},
    {"dropout3d", SPACE},

    /* Normalization, recurrence, embedding and attention. */
    {"quantized_batch_norm*", "input=quantize_per_tensor(image, 0.1, 2, TCH_QUINT8) " CHANNELS},
    {"native_group_norm*", CHANNELS "N=2 C=4 HxW=9 group=2"},
    {"*batch_norm* instance_norm group_norm*", CHANNELS},
    {"*layer_norm* *rms_norm*", "normalized_shape,shape=[4] weight,bias=f32[4]"},
    {"prelu", "weight=f32[4]"},
    {"lstm lstm_packed", GATES("12")},
    {"gru gru_packed", GATES("9")},
    {"rnn_*", GATES("3")},
    {"lstm_cell*", CELL("12")},
    {"gru_cell*", CELL("9")},
    {"rnn_*_cell*", CELL("3")},
    {"mkldnn_rnn_layer*",
     "input=f32[5, 2, 4] weight0=f32[12, 4] weight1=f32[12, 3] weight2,weight3=f32[12] "
     "hx_,cx_=f32[1, 2, 3] mode=2 hidden_size=3 has_biases=true batch_sizes=[] out3=u8[0]"},
    {"nn_rnn_base", "mode=TCH_TAG_LSTM"},
    {"*embedding*", "indices,<tensor>input=i64[4] offsets=i64[2]{0, 2} <int64_t>dim=4"},
    {"pack_padded_sequence", "input=f32[3, 2, 4] lengths=i64[2]{3, 2}"},
    {"pad_packed_sequence module_forward_packed",
     "packed=pack_sequence([tensor, tensor], false) total_length=None m=nn_gru(4, 4, NULL) "
     "state=[]"},
    {"multi_head_attention_forward",
     "inputs=[tensor, tensor, tensor] weights=module_state(nn_multihead_attention(4, 2, NULL))"},
    {"nn_transformer_encoder",
     "layer=nn_transformer_encoder_layer(4, 2, {dim_feedforward=8}) norm=NULL"},
    {"nn_transformer_decoder",
     "layer=nn_transformer_decoder_layer(4, 2, {dim_feedforward=8}) norm=NULL"},
    {"nn_adaptive_log_softmax*", "classes=8 cutoffs=[2, 4] in=16 input=f32[4, 16] "
                                 "m=nn_adaptive_log_softmax_with_loss(16, 8, [2, 4], NULL)"},

    /* Losses. */
    {"nll_loss2d*", "self=f32[2, 4, 3, 3] target=i64[2, 3, 3] ignore_index=-100"},
    {"nll_loss* cross_entropy* multi_margin_loss*", "target=i64[4]"},
    {"multilabel_margin_loss*", "target=i64[4, 4] is_target=f32[0]"},
    {"cosine_embedding_loss*", "target=f32[4]{1}"},
    {"ctc_loss*", "log_probs=f32[5, 2, 4] targets=i64[2, 2]{1, 2} <ints>input_lengths=[5, 5] "
                  "<tensor>input_lengths=i64[2]{5} <tensor>target_lengths=i64[2]{2}"},
    {"*triplet_margin_with_distance*", "distance=nn_pairwise_distance()"},

    /* Sparse and quantized tensors. */
    {"sparse_cs?_tensor* sparse_compressed_tensor*", COMPRESSED "values=f32[2] layout=0"},
    {"sparse_compressed_tensor*", COMPRESSED "values=f32[2] layout=TCH_LAYOUT_SPARSE_CSR"},
    {"sparse_bs?_tensor*", COMPRESSED "values=f32[2, 1, 1] layout=0"},
    {"sparse_coo_tensor*", "indices=i64[2, 2] values=f32[2] layout=0 out=coo"},
    {"sparse_*_copy* sparse_dim dense_dim sparse_resize* *_sparse* sparse_mask* sspaddmm* smm "
     "hspmm* coalesce is_coalesced native_norm* "
     "indices* sparse_indices* sparse_values values*",
     "self,mat1,src,the_template,out,mask=coo size=[5, 5] dense_dim=0 dim=[]"},
    {"sparse_mask*", "mask,out=coo"},
    {"to_sparse*", "dense_dim=None"},
    {"sparse_sampled_addmm* *crow_indices* *col_indices*", "self=csr"},
    {"*ccol_indices* *row_indices*", "self=to_sparse_csc(tensor)"},
    {"q_* qscheme int_repr* dequantize* empty_quantized*",
     "self,qtensor=quantized tensors=[quantized]"},
    {"q_per_channel*", "self=quantize_per_channel(tensor, f32[4], i64[4], 0, TCH_QINT8)"},
    {"quantize_per_*", "dtype=TCH_QUINT8 scales=f32[4] zero_points=i64[4] <tensor>scale=f32[] "
                       "<tensor>zero_point=i64[]"},
    {"fake_quantize_per_tensor*", "<tensor>scale=f32[1] <tensor>zero_point=i32[1] out1=bool[0]"},
    {"fake_quantize_per_channel*", "scale=f32[4] zero_point=i32[4] out1=bool[0]"},
    {"fbgemm_linear_int8*",
     "packed=fbgemm_pack_quantized_matrix(i8[4, 4]) weight=i8[4, 4] col_offsets=i32[4] "
     "bias=f32[4] weight_scale=0.5"},
    {"fbgemm_linear_fp16*", "packed_weight=fbgemm_pack_gemm_matrix_fp16(tensor) bias=f32[4]"},
    {"fbgemm_pack_quantized*", "input=i8[4, 4]"},
    {"fused_moving_avg*",
     "observer_on,fake_quant_on=i64[1]{1} running_min,running_max,scale=f32[1] zero_point=i32[1]"},
    {"choose_qparams_optimized", "input=f32[8] numel=8 n_bins=4 bit_width=8"},

    /* Shapes and indices. */
    {"view view_copy* reshape* unsafe_view expand* broadcast_to", "<ints>=[4, 4]"},
    {"view_dtype* view_copy_dtype*", "dtype=TCH_INT32"},
    {"view_as_complex*", "self=f32[4, 2]"},
    {"unbind_copy_out*", "out=unbind(tensor)"},
    {"permute*", "dims=[1, 0]"},
    {"empty_permuted*", "physical_layout=[1, 0]"},
    {"movedim* moveaxis*", "<ints>=[0] destination=1"},
    {"movedim* moveaxis*", "<ints>=[0]"},
    {"diagonal* diag_embed*", "<int64_t>dim1=0 src=f32[4]"},
    {"dsplit*", "self=f32[2, 2, 4]"},
    {"tensor_split*", "tensor_indices_or_sections=i64[2]"},
    {"sum_to_size", "size=[1, 4]"},
    {"select_scatter*", "src=f32[4]"},
    {"as_strided_scatter*", "src=f32[2, 2] stride=[2, 1]"},
    {"narrow*", "<tensor>start=i64[]"},
    {"gather* scatter* take_along_dim*", "index=i64[4, 4] reduce='add'"},
    {"scatter_reduce*", "index=i64[4, 4]"},
    {"index_reduce*", "reduce='prod'"},
    {"index index_out index_put*", "indices=[i64[4]]"},
    {"index_fill* masked_fill* fill*", "<tensor>value=f32[]"},
    {"put*", "source=f32[4]"},
    {"repeat_interleave*", "<tensor>repeats=i64[16]"},
    {"one_hot bincount*", "self=i64[4]"},
    {"roll*", "shifts=[1] dims=[0]"},
    {"rot90*", "dims=[0, 1]"},
    {"set_*", "size=[2, 2] stride=[2, 1] storage_offset=0"},
    {"unflatten_dense_tensors", "flat=f32[32]"},
    {"segment_reduce*", "data=f32[4] lengths=i64[2]{1, 3}"},
    {"nonzero_static*", "self=i64[4]"},

    /* Mathematics. */
    {"clamp* clip*", "<scalar>min=0 <tensor>min=tensor"},
    {"nuclear_norm*", "dim=[0, 1]"},
    {"einsum*", "equation='ij,jk' path=None"},
    {"meshgrid* cartesian_prod", "tensors=[f32[4], f32[4]] indexing='ij'"},
    {"tensordot*", "dims_self=[1] dims_other=[0]"},
    {"mv* addmv* addr*", "<tensor>self=f32[4, 4] vec,vec1,vec2=f32[4]"},
    {"addmv*", "self,vec=f32[4]"},
    {"addbmm*", "batch1,batch2=f32[2, 4, 4]"},
    {"bilinear*", "weight=f32[2, 4, 4]"},
    {"*cross *cross_*", "<tensor>=f32[3, 3]"},
    {"ormqr* orgqr* linalg_householder_product*", "input2,tau=f32[4]"},
    {"linalg_tensorinv* linalg_tensorsolve*", SOLVED "ind=1 other=f32[4]"},
    {"linalg_tensorinv*", "self=f32[1, 1, 1]"},
    {"linalg_* *cholesky* *inverse* lu_* triangular_solve*", SOLVED
     "<char>ord,<char>p='fro' <ints>dim=[0, 1] "
     "eigenvalues,eigenvectors,eigvals,eigvecs,Q,R,U,S,Vh,P,"
     "sign,logabsdet,inverse,solution,residuals,singular_values,X,M=f32[0] <tensor>rank=i64[0] "
     "<tensor>atol,<tensor>rtol,<tensor>tol,<tensor>rcond=f32[]"},
    {"linalg_eig_out", "eigenvalues,eigenvectors=c64[0]"},
    {"*quantile*", "<tensor>q=f32[2]"},
    {"histogram*",
     "self=f32[5, 2] <tensor>bins=f32[3]{0, 0.5, 1} <tensors>bins=[f32[2]{0, 1}, f32[2]{0, 1}]"},
    {"gradient*", "<scalars>spacing=[1, 2] <tensors>spacing=[f32[4], f32[4]] <ints>dim=[0, 1]"},
    {"stft*", "self=f32[32] n_fft=8 return_complex=true"},
    {"istft*", "self=c64[5, 9] n_fft=8"},
    {"glu_jvp*", "glu=f32[2, 4]"},
    {"float_power*", "<tensor>self,out=f64[4, 4]"},
    {"mvlgamma* special_multigammaln*", "self=f32[4]{3}"},
    {"frexp*", "exponent=i32[0]"},
    {"*linspace* *logspace*", "<tensor>=f32[]"},
    {"randint_like*", "<tensor>high=i64[]{3}"},
    {"native_dropout*", "out1=bool[0]"},
    {"retain_grad", "self=leaf"},
    {"from_file*", "filename='tensor.npy' size=4"},
    {"*padded_tensor*", "self=value_to_tensor(call('_nested_tensor_from_tensor_list', "
                        "[value_from_tensors([tensor])]))"},

    /* Handles, scopes and memory. */
    {"scope_close", "s=scope_open()"},
    {"handle_new", "context=memory"},
    {"retain", "then=release(it)"},
    {"bytes_parse", "text='10%'"},
    {"dtype_parse", "name='float32'"},
    {"tag_parse", "text='mean'"},
    {"scope_set_autocast", "dtype=TCH_BFLOAT16"},
    {"element_struct", "size=8"},
    {"element_offsetof", "element=element_struct('e', 8, {members=member_a, member_count=1})"},
    {"pointer_to_tensor tensor_from_data tensor_borrow tensor_read",
     "shape=[4, 4] strides=[4, 1] bytes=64 out=memory"},
    {"pointer_disown pointer_set_deallocator pointer_set_capacity",
     "p=pointer_wrap(element_float(), memory, 16, NULL, NULL) capacity=16 context=memory "
     "leaves_handles=true"},
    {"property_at", "array=pointer_alloc(element_property(), 2)"},
    {"tensor_to_dlpack", "then=tensor_from_dlpack(it)"},
    {"tensor_to_dlpack_unversioned", "then=tensor_from_dlpack_unversioned(it)"},
    {"tensor_from_dlpack", "managed=tensor_to_dlpack(tensor)"},
    {"tensor_from_dlpack_unversioned", "managed=tensor_to_dlpack_unversioned(tensor)"},
    {"tensor_item*", "t=i64[]"},
    {"tensor_assign", "value=f32[2]"},
    {"generator_set_state", "state=generator_state(generator)"},
    {"variant_*", "tag=TCH_TAG_VALID"},
    {"variant_get_ints", "v=variant_from_ints(TCH_VARIANT_CONV2D_PADDING, [1, 1])"},
    {"variant_*_callback", "v=(v = variant_new(TCH_VARIANT_TRANSFORMER_ACTIVATION); "
                           "variant_put_callback(v, callback, NULL, callback); v)"},

    /* Values, types, classes and models. */
    {"value_to_bool", "v=value_from_bool(true)"},
    {"value_to_int value_to_float value_to_scalar", "v=value_from_int(1)"},
    {"value_to_string", "v=value_from_string('a')"},
    {"value_to_device value_from_device", "v=value_from_device('cpu') name='cpu'"},
    {"value_to_ints value_to_floats value_count value_item* value_convert",
     "v=value_from_ints([1, 2])"},
    {"value_to_tensors", "v=value_from_tensors([tensor])"},
    {"value_field",
     "v=value_convert(value_tuple([value]), type_named_tuple('T', ['a'], [type_tensor()]))"},
    {"value_dict_*", "v=dictionary key=value_from_string('a')"},
    {"value_enum*", "type=enumeration v=value_enum(enumeration, 'a')"},
    {"value_to_capsule", "v=value_from_capsule(memory, callback)"},
    {"type_dict", "key=type_string()"},
    {"type_enum", "values=[value_from_int(1)]"},
    {"type_parse", "annotation='List[int]'"},
    {"type_names", "type=enumeration"},
    {"type_union", "members=[type_int(), type_string()]"},
    {"call call_with operator_schemas", "name='mul' arguments=[value, value] keywords=['other']"},
    {"function_*", SCHEMA "source='def a(x):\n  return x' keywords=['self']"},
    {"operator_register", "schema='sweep::f(int x) -> int' leaves_handles=true"},
    {"class_from_type", "type=class_type(class)"},
    {"class_constant", "name='k'"},
    {"class_method", "name='m'"},
    {"class_property", "name='q'"},
    {"class_static_method", "c=(c = class; class_add_static_method(c, function); c) name='f'"},
    {"class_add_* class_define", "name='new' kind=TCH_ATTRIBUTE_PLAIN value=value_from_int(1) "
                                 "source='def d(self):\n  return 1'"},
    {"class_add_forward_pre_hook",
     "f=function_new('h(Any self, Any x) -> ()', callback, NULL, callback)"},
    {"class_add_forward_hook",
     "f=function_new('h(Any self, Any x, Any y) -> ()', callback, NULL, callback)"},
    {"object_*", "object=object method='m' keywords=['x']"},
    {"model_load* model_map",
     "path='model.pt' data=contents('model.pt') bytes=size_of('model.pt')"},
    {"model_*",
     "method='forward' keywords=['x'] source='def forward(self, x):\n  return x' name='training' "
     "value=value_from_bool(true) v=model_to_value(model) keep=[]"},
    {"model_child", "m=model_from_value(object_new(outer_class, [object])) name='inner'"},
    {"model_save_narrow",
     "m=model_load('corpus/exported/good-wide') path='narrow.pt2' precision=TCH_INT8"},
    {"model_input_* model_output_names model_missing_in_lite",
     "m=model_load('corpus/exported/good-writes') index=0"},
    {"model_graph", "m=model_load('corpus/exported/good-wide')"},
    {"graph_value_constant graph_value_items", "value=graph_node_inputs(graph, 0).0"},
    {"graph_value_subgraph", "value=graph_node_inputs(graph, 1).0"},
    {"graph_*", "node=1"},
    {"model_load_state", "state=model_state(model)"},
    {"value_to_state", "v=dictionary"},
    {"model_extra_file", "m=(m = model; model_set_extra_file(m, 'a', memory, 4); m)"},

    /* Autograd, modules and training. */
    {"backward", "loss=sum(leaf)"},
    {"backward_with autograd_grad",
     "first=(x = leaf) outputs=[neg(x)] inputs=[x] output_grads=[tensor]"},
    {"tensor_register_hook", "t=leaf"},
    {"autograd_needs_grad", "input=0"},
    {"autograd_mark_dirty", "inputs=[]"},
    {"autograd_apply", "inputs=[leaf]"},
    {"autograd_checkpoint", "inputs=[leaf] output_count=1"},
    {"autograd_jvp", "inputs,tangents=[tensor] output_count=1"},
    {"module_add_lora", "targets=['0']"},
    {"module_merge_lora", "m=" ADAPTED_MODULE},
    {"model_with_lora", "m=model_load('corpus/exported/good-wide') targets=[]"},
    {"model_merged_lora", "m=model_with_lora(model_load('corpus/exported/good-wide'), [], NULL)"},
    {"lora_*", "weights=module_state(" ADAPTED_MODULE ") "
               "adapters=lora_state(module_state(" ADAPTED_MODULE "))"},
    {"nn_weight_norm nn_spectral_norm", "m=nn_linear(4, 4, NULL) name='weight'"},
    {"nn_remove_parametrization",
     "m=(m = nn_linear(4, 4, NULL); nn_weight_norm(m, 'weight', 0); m) name='weight'"},
    {"module_forward_many", "inputs=[tensor]"},
    {"module_child module_forward_child", "name='0'"},
    {"module_buffer", "name='b'"},
    {"module_register_*", "name='new'"},
    {"module_remove_hook", "first=(m = module; h = module_register_forward_hook(m, callback, NULL, "
                           "callback)) m=m hook=h"},
    {"module_load_*", "state=module_state(module)"},
    {"nn_batch_norm_eps nn_batch_norm_momentum", "m=nn_batch_norm1d(4, NULL)"},
    {"nn_parameter_dict", "parameters=[tensor]"},
    {"nn_gelu_with", "approximate='tanh'"},
    {"nn_hardtanh_with", "min_val=-1"},
    {"nn_glu_with nn_soft* nn_log_softmax nn_unflatten nn_cosine_similarity_with", "dim=1"},
    {"init_*", "nonlinearity=TCH_TAG_RELU mode=TCH_TAG_FAN_IN low=0"},
    {"init_dirac_", "t=image"},
    {"vector_to_parameters", "vector=f32[16]"},
    {"optimizer_*option", "name='momentum'"},
    {"optimizer_load_state", "state=(o = optimizer; optimizer_step(o); optimizer_state(o))"},
    {"scheduler_step_with", "scheduler=lr_reduce_on_plateau(optimizer, NULL)"},
    {"lr_sequential lr_chained",
     "first=(o = optimizer) parts=[lr_exponential(o, 0.5), lr_step(o, 1, 0.5)] milestones=[2]"},
    {"trainer_new",
     "output_count=0 first=(m = module) m=m o=optim_sgd(module_parameters(m), 0.1, NULL)"},
    {"plan_fork", "p=" STATEFUL_PLAN},
    {"plan_*state", "p=" STATEFUL_PLAN},
    {"plan_*call", "p=plan_from_model(model, [tensor], NULL)"},
    {"plan_*", "<tensors>=[tensor]"},
    {"profiler_*_range", "first=(p = profiler; profiler_begin_range('outer'))"},
    {"profiler_save_trace", "path='trace.json'"},
    {"trainer_step", "inputs=[tensor]"},
    {"lr_one_cycle", "total_steps=10"},
    {"scaler_unscale scaler_step", "scaler=(c = scaler; scaler_scale(c, tensor); c)"},
    {"scaler_update", "scaler=(c = scaler; scaler_scale(c, tensor); scaler_step(c, optimizer); c)"},
    {"dataset_random_split", "lengths=[0.5, 0.5]"},
    {"sampler_*", "weights=f32[2] rank=0"},
    {"checkpoint_save", "path='saved.safetensors'"},
    {"checkpoint_load*", "path='run.safetensors' state=checkpoint_state(checkpoint)"},

    {"mpi_checkpoint_*", "path='run.safetensors'"},
    {"mpi_backward", "first=(m = module) replica=mpi_replicate_module(mpi_comm, m, NULL) "
                     "loss=sum(module_forward(m, tensor))"},
    {"mpi_sync_batch_norm", "m=nn_sequential([nn_batch_norm1d(4, NULL)])"},
    {"mpi_*", "root,handle=0 t=tensor"},

    /* Files. */
    {"tokenizer_load*",
     "path=" TOKENIZER " data=contents(" TOKENIZER ") bytes=size_of(" TOKENIZER ")"},
    {"tokenizer_decode_next", "done=tensor_data(i64[1]{0})"},
    {"sample_token", "seed=tensor_data(i64[1]{0})"},
    {"state_load*", "path='state.pt' data=contents('state.pt') bytes=size_of('state.pt')"},
    {"tensor_load*", "path='tensor.npy' data=contents('tensor.npy') bytes=size_of('tensor.npy')"},
    {"file_format", "path='state.pt'"},
    {"state_get_* state_set_*", "name='n'"},

    /* All else takes tensors of one kind. */
    {"*", ""},
    {"*", "<tensor>=f32[4] <ints>=[2]"},
    {"*", "<tensor>=i64[4, 4]{1, 2} <tensor>out=i64[0]"},
    {"*", "<tensor>=f32[4, 4, 4]"},
    {"*", "<tensor>=c64[4, 4]"},
    {"*", "<tensor>=f32[1] <scalar>=1 <int64_t>=1"},
    {NULL, NULL},
};

const recipe uses[] = {
    {"tensor", "sum(to_dense(clone(it)))"},
    {"module", "backward(sum(module_forward(it, leaf)))"},
    {"module", "module_forward(it, i64[4, 4])"},
    {"module",
     "x = f32[2, 4, 4]; tensor_set_requires_grad(x, true); backward(sum(module_forward(it, x)))"},
    {"module",
     "x = image; tensor_set_requires_grad(x, true); backward(sum(module_forward(it, x)))"},
    {"module", "module_forward(it, volume)"},
    {"module", "module_forward_many(it, [tensor, tensor])"},
    {"module", "module_forward_many(it, [tensor, tensor, tensor])"},
    {"optimizer",
     "optimizer_step_with(it, callback, NULL); optimizer_step_with(it, callback, NULL)"},
    {"scheduler", "scheduler_step(it); scheduler_step(it); scheduler_step(it)"},
    {"scaler", "scaler_scale(it, tensor); scaler_step(it, optimizer); scaler_update(it)"},
    {"dataset", "loader_next(loader_new(it, 2, NULL), memory)"},
    {"plan", "plan_run(it, [tensor])"},
    {"tokenizer", "tokenizer_decode(it, tokenizer_encode(it, 'a b'))"},
    {"trainer", "trainer_step(it, [tensor]); trainer_step(it, [tensor])"},
    {"profiler", "profiler_start(it); neg(tensor); profiler_table(it, 0)"},
    {"sampler", "sampler_indices(it, 2, 1)"},
    {"loader", "loader_batch_count(it); loader_next(it, memory); loader_next(it, memory)"},
    {"autograd_function", "backward(sum(autograd_apply(it, [leaf]).0))"},
    {"element", "pointer_alloc(it, 2)"},
    {"pointer value type variant state class function property", "handle_hash(it); handle_str(it)"},
    {NULL, NULL},
};

const char never_valid[] =
    /* The plain forms of these lack an argument that libtorch needs. */
    "clamp clamp_ clamp_out clamp_tensor clamp_tensor_ clamp_tensor_out clip clip_ clip_out "
    "clip_tensor "
    "clip_tensor_ clip_tensor_out segment_reduce segment_reduce_out stft stft_center "
    "sparse_compressed_tensor sparse_compressed_tensor_size "
    /* These need a GPU. */
    "cudnn_* miopen_* batch_norm_elemt* batch_norm_gather_* batch_norm_stats* conv_depthwise3d* "
    "*mm_dtype* convolution_overrideable* pin_memory* record_stream stream_wrap "
    /* Not every libtorch has kernels for these. */
    "fbgemm_* quantized_*_cell native_norm_dim_dtype* to_padded_tensor_out* empty_quantized_out* "
    "native_batch_norm_out sparse_*_copy* sparse_resize*_out sparse_coo_tensor_empty_out "
    /* These never leave their scope as it was, or need a file that is not here. */
    "scope_fail load_library "
    /* These need a second rank. */
    "mpi_send mpi_receive";

const char ignored_members[] = "functional_*.dtype multi_head_*.dtype *_from_pretrained.dtype";

const char works_in_any_scope[] = "scope_* keep drop replace";
