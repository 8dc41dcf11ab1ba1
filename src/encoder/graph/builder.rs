//! A builder of ONNX graphs.

use std::sync::Arc;

use ort::value::{DynValue, PrimitiveTensorElementType, Tensor, TensorElementType};

use crate::Result;
use prost::Message;

use super::proto::{
    Attribute, Entry, GraphMessage, Model, Node, Opset, Shape, Size, TensorMessage, TensorType, Type, ValueInfo,
    element_code,
};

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

    /// Makes `value`, which the last node gives, an output of floats with another name.
    pub fn output_as(&mut self, name: &str, value: &str, sizes: &[Size]) {
        let outputs = self.graph.nodes.last_mut().into_iter().flat_map(|node| &mut node.outputs);
        outputs.filter(|output| *output == value).for_each(|output| *output = name.into());
        self.output(name, TensorElementType::Float32, sizes);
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
        let max = half::f16::MAX.to_f32();
        let tensor = self.initializer::<u16>(shape);
        tensor.element = element_code(TensorElementType::Float16);
        tensor.bytes =
            values.iter().flat_map(|value| half::f16::from_f32(value.clamp(-max, max)).to_le_bytes()).collect();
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

    /// A node with `N` outputs.
    pub fn node<const N: usize>(&mut self, operator: &str, inputs: &[&str], attributes: Vec<Attribute>) -> [String; N] {
        let name = format!("{operator}{}", self.graph.nodes.len());
        let outputs = std::array::from_fn(|output| format!("{name}_{output}"));
        self.graph.nodes.push(Node {
            inputs: inputs.iter().map(|&input| input.into()).collect(),
            outputs: outputs.to_vec(),
            name,
            operator: operator.into(),
            attributes,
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
        let opsets = vec![Opset { version: 17 }];
        Graph { bytes: Model { ir_version: 8, graph: Some(self.graph), opsets }.encode_to_vec(), weights: self.weights }
    }
}
