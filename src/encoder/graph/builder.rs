//! How is a graph written down for ONNX Runtime? The few ONNX messages that we need, and a builder for them.

use std::sync::Arc;

use ort::value::{DynValue, PrimitiveTensorElementType, Tensor, TensorElementType};
use prost::Message;

use crate::Result;

/// The domain of our own operators.
pub(crate) const DOMAIN: &str = "fsner";

#[derive(Message)]
struct Model {
    #[prost(int64, tag = 1)]
    ir_version: i64,
    #[prost(message, tag = 7)]
    graph: Option<GraphMessage>,
    #[prost(message, repeated, tag = 8)]
    opsets: Vec<Opset>,
}

#[derive(Message)]
struct Opset {
    #[prost(string, tag = 1)]
    domain: String,
    #[prost(int64, tag = 2)]
    version: i64,
}

#[derive(Message)]
struct GraphMessage {
    #[prost(message, repeated, tag = 1)]
    nodes: Vec<Node>,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(message, repeated, tag = 5)]
    initializers: Vec<TensorMessage>,
    #[prost(message, repeated, tag = 11)]
    inputs: Vec<ValueInfo>,
    #[prost(message, repeated, tag = 12)]
    outputs: Vec<ValueInfo>,
}

#[derive(Message)]
struct Node {
    #[prost(string, repeated, tag = 1)]
    inputs: Vec<String>,
    #[prost(string, repeated, tag = 2)]
    outputs: Vec<String>,
    #[prost(string, tag = 3)]
    name: String,
    #[prost(string, tag = 4)]
    operator: String,
    #[prost(message, repeated, tag = 5)]
    attributes: Vec<Attribute>,
    #[prost(string, tag = 7)]
    domain: String,
}

#[derive(Message)]
pub(crate) struct Attribute {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(float, optional, tag = 2)]
    as_float: Option<f32>,
    #[prost(int64, optional, tag = 3)]
    as_int: Option<i64>,
    #[prost(int64, repeated, tag = 8)]
    ints: Vec<i64>,
    #[prost(int32, tag = 20)]
    kind: i32,
}

impl Attribute {
    pub fn float(name: &str, value: f32) -> Self {
        Self { name: name.into(), as_float: Some(value), kind: 1, ..Self::default() }
    }

    pub fn int(name: &str, value: i64) -> Self {
        Self { name: name.into(), as_int: Some(value), kind: 2, ..Self::default() }
    }

    pub fn ints(name: &str, values: &[i64]) -> Self {
        Self { name: name.into(), ints: values.to_vec(), kind: 7, ..Self::default() }
    }
}

#[derive(Message)]
struct TensorMessage {
    #[prost(int64, repeated, tag = 1)]
    shape: Vec<i64>,
    #[prost(int32, tag = 2)]
    element: i32,
    #[prost(string, tag = 8)]
    name: String,
    #[prost(bytes, tag = 9)]
    bytes: Vec<u8>,
    #[prost(message, repeated, tag = 13)]
    external: Vec<Entry>,
    #[prost(bool, tag = 14)]
    is_external: bool,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(string, tag = 2)]
    value: String,
}

#[derive(Message)]
struct ValueInfo {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(message, tag = 2)]
    kind: Option<Type>,
}

#[derive(Message)]
struct Type {
    #[prost(message, tag = 1)]
    tensor: Option<TensorType>,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = 1)]
    element: i32,
    #[prost(message, tag = 2)]
    shape: Option<Shape>,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = 1)]
    sizes: Vec<Size>,
}

/// One dimension of an input or output.
#[derive(Clone, Message)]
pub(crate) struct Size {
    #[prost(int64, optional, tag = 1)]
    fixed: Option<i64>,
    #[prost(string, optional, tag = 2)]
    named: Option<String>,
}

impl From<usize> for Size {
    fn from(size: usize) -> Self {
        Self { fixed: Some(size as i64), named: None }
    }
}

impl From<&str> for Size {
    fn from(name: &str) -> Self {
        Self { fixed: None, named: Some(name.into()) }
    }
}

/// ONNX's number for an element type.
pub(crate) fn element_code(element: TensorElementType) -> i32 {
    ort::sys::ONNXTensorElementDataType::from(element) as i32
}

/// A graph, and the weights that all its sessions share.
pub(crate) struct Graph {
    pub bytes: Vec<u8>,
    pub weights: Vec<(String, Arc<DynValue>)>,
}

/// Values are known by their names, which the builder makes up.
#[derive(Default)]
pub(crate) struct Builder {
    graph: GraphMessage,
    weights: Vec<(String, Arc<DynValue>)>,
}

impl Builder {
    fn value(name: &str, element: TensorElementType, sizes: &[Size]) -> ValueInfo {
        let tensor = TensorType { element: element_code(element), shape: Some(Shape { sizes: sizes.to_vec() }) };
        ValueInfo { name: name.into(), kind: Some(Type { tensor: Some(tensor) }) }
    }

    pub fn input(&mut self, name: &str, element: TensorElementType, sizes: &[Size]) -> String {
        self.graph.inputs.push(Self::value(name, element, sizes));
        name.into()
    }

    pub fn output(&mut self, value: &str, element: TensorElementType, sizes: &[Size]) {
        self.graph.outputs.push(Self::value(value, element, sizes));
    }

    fn initializer<T: PrimitiveTensorElementType>(&mut self, shape: &[usize]) -> &mut TensorMessage {
        let at = self.graph.initializers.len();
        self.graph.initializers.push(TensorMessage {
            shape: shape.iter().map(|&size| size as i64).collect(),
            element: element_code(T::into_tensor_element_type()),
            name: format!("constant{at}"),
            ..TensorMessage::default()
        });
        &mut self.graph.initializers[at]
    }

    /// A tensor that is written into the graph.
    pub fn constant<T: PrimitiveTensorElementType + bytemuck::Pod>(&mut self, shape: &[usize], values: &[T]) -> String {
        let tensor = self.initializer::<T>(shape);
        tensor.bytes = bytemuck::cast_slice(values).to_vec();
        tensor.name.clone()
    }

    /// A tensor of half-precision floats that is written into the graph. Values beyond their range become its ends.
    pub fn half_constant(&mut self, shape: &[usize], values: &[f32]) -> String {
        let most = half::f16::MAX.to_f32();
        let tensor = self.initializer::<u16>(shape);
        tensor.element = element_code(TensorElementType::Float16);
        tensor.bytes =
            values.iter().flat_map(|value| half::f16::from_f32(value.clamp(-most, most)).to_le_bytes()).collect();
        tensor.name.clone()
    }

    /// A tensor that stays outside the graph, so that sessions share it.
    pub fn shared<T>(&mut self, shape: [usize; 2], values: Vec<T>) -> Result<String>
    where
        T: PrimitiveTensorElementType + Clone + std::fmt::Debug + 'static,
    {
        let tensor = self.initializer::<T>(&shape);
        tensor.is_external = true;
        tensor.external.push(Entry { key: "location".into(), value: "memory".into() });
        let name = tensor.name.clone();
        self.weights.push((name.clone(), Arc::new(Tensor::from_array((shape, values))?.into_dyn())));
        Ok(name)
    }

    /// A node with `N` outputs. An operator named `fsner.X` is one of our own.
    pub fn node<const N: usize>(&mut self, operator: &str, inputs: &[&str], attributes: Vec<Attribute>) -> [String; N] {
        let (domain, operator) = operator.split_once('.').unwrap_or(("", operator));
        let name = format!("{operator}{}", self.graph.nodes.len());
        let outputs = std::array::from_fn(|output| format!("{name}_{output}"));
        self.graph.nodes.push(Node {
            inputs: inputs.iter().map(|&input| input.into()).collect(),
            outputs: outputs.to_vec(),
            name,
            operator: operator.into(),
            attributes,
            domain: domain.into(),
        });
        outputs
    }

    /// A node with one output.
    pub fn apply_with(&mut self, operator: &str, inputs: &[&str], attribute: Attribute) -> String {
        let [output] = self.node(operator, inputs, vec![attribute]);
        output
    }

    /// A node with one output and no attribute.
    pub fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        let [output] = self.node(operator, inputs, Vec::new());
        output
    }

    pub fn finish(mut self) -> Graph {
        self.graph.name = "encoder".into();
        let mut opsets = vec![Opset { domain: String::new(), version: 17 }];
        if self.graph.nodes.iter().any(|node| node.domain == DOMAIN) {
            opsets.push(Opset { domain: DOMAIN.into(), version: 1 });
        }
        Graph { bytes: Model { ir_version: 8, graph: Some(self.graph), opsets }.encode_to_vec(), weights: self.weights }
    }
}
